BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0003');
CREATE TABLE attempts (
	study_id INTEGER NOT NULL, 
	trial INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (study_id, trial, number), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "attempts" VALUES(1,0,1,'{"trial":0,"number":1,"job":"revised-e0dcd990-0-1","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py /tmp/project/.hpt/studies/revised-e0dcd990/trial-0/attempt-1/config/base.yaml"],"display":"python train.py /tmp/project/.hpt/studies/revised-e0dcd990/trial-0/attempt-1/config/base.yaml","env":{},"workdir":"/tmp/project"},"placement":{"port":27951,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0","upload":""},"create_time":1798715780.3731537,"state":"ended","stop":null,"notes":{"config_copy":["/tmp/project/.hpt/studies/revised-e0dcd990/trial-0/attempt-1/config/base.yaml"],"params":["*"],"trial":[]},"place":"","start_time":1798715780.4557867,"end_time":1798715780.6662474,"exit_code":0,"reason":null,"lost_reports":0,"waited":0.0,"wait_time":null,"template":{"command":"python train.py {{trial.config}}","env":{},"workdir":".","config":"8dd7dcdeb996b934"}}');
INSERT INTO "attempts" VALUES(1,1,1,'{"trial":1,"number":1,"job":"revised-e0dcd990-1-1","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py /tmp/project/.hpt/studies/revised-e0dcd990/trial-1/attempt-1/config/base.yaml"],"display":"python train.py /tmp/project/.hpt/studies/revised-e0dcd990/trial-1/attempt-1/config/base.yaml","env":{},"workdir":"/tmp/project"},"placement":{"port":27707,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0","upload":""},"create_time":1798715780.7059844,"state":"ended","stop":null,"notes":{"config_copy":["/tmp/project/.hpt/studies/revised-e0dcd990/trial-1/attempt-1/config/base.yaml"],"params":["*"],"trial":[]},"place":"","start_time":1798715780.7774189,"end_time":1798715780.9264014,"exit_code":0,"reason":null,"lost_reports":0,"waited":0.0,"wait_time":null,"template":{"command":"python train.py {{trial.config}}","env":{},"workdir":".","config":"8dd7dcdeb996b934"}}');
INSERT INTO "attempts" VALUES(1,2,1,'{"trial":2,"number":1,"job":"revised-e0dcd990-2-1","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py /tmp/project/.hpt/studies/revised-e0dcd990/trial-2/attempt-1/config/base.yaml"],"display":"python train.py /tmp/project/.hpt/studies/revised-e0dcd990/trial-2/attempt-1/config/base.yaml","env":{},"workdir":"/tmp/project"},"placement":{"port":29870,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0","upload":""},"create_time":1798715780.9586408,"state":"ended","stop":null,"notes":{"config_copy":["/tmp/project/.hpt/studies/revised-e0dcd990/trial-2/attempt-1/config/base.yaml"],"params":["*"],"trial":[]},"place":"","start_time":1798715781.0439017,"end_time":1798715781.1623716,"exit_code":0,"reason":null,"lost_reports":0,"waited":0.0,"wait_time":null,"template":{"command":"python train.py {{trial.config}}","env":{},"workdir":".","config":"8dd7dcdeb996b934"}}');
INSERT INTO "attempts" VALUES(1,3,1,'{"trial":3,"number":1,"job":"revised-e0dcd990-3-1","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py /tmp/project/.hpt/studies/revised-e0dcd990/trial-3/attempt-1/config/base.yaml"],"display":"python train.py /tmp/project/.hpt/studies/revised-e0dcd990/trial-3/attempt-1/config/base.yaml","env":{},"workdir":"/tmp/project"},"placement":{"port":22771,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0","upload":""},"create_time":1798715782.4336596,"state":"ended","stop":null,"notes":{"config_copy":["/tmp/project/.hpt/studies/revised-e0dcd990/trial-3/attempt-1/config/base.yaml"],"params":["*"],"trial":[]},"place":"","start_time":1798715782.4760666,"end_time":1798715782.5680816,"exit_code":0,"reason":null,"lost_reports":0,"waited":0.0,"wait_time":null,"template":{"command":"python train.py {{trial.config}}","env":{},"workdir":".","config":"8dd7dcdeb996b934"}}');
INSERT INTO "attempts" VALUES(1,4,1,'{"trial":4,"number":1,"job":"revised-e0dcd990-4-1","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py /tmp/project/.hpt/studies/revised-e0dcd990/trial-4/attempt-1/config/base.yaml"],"display":"python train.py /tmp/project/.hpt/studies/revised-e0dcd990/trial-4/attempt-1/config/base.yaml","env":{},"workdir":"/tmp/project"},"placement":{"port":28134,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0","upload":""},"create_time":1798715782.5978673,"state":"ended","stop":null,"notes":{"config_copy":["/tmp/project/.hpt/studies/revised-e0dcd990/trial-4/attempt-1/config/base.yaml"],"params":["*"],"trial":[]},"place":"","start_time":1798715782.640834,"end_time":1798715782.7213604,"exit_code":0,"reason":null,"lost_reports":0,"waited":0.0,"wait_time":null,"template":{"command":"python train.py {{trial.config}}","env":{},"workdir":".","config":"8dd7dcdeb996b934"}}');
INSERT INTO "attempts" VALUES(1,0,2,'{"trial":0,"number":2,"job":"revised-e0dcd990-0-2","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py /tmp/project/.hpt/studies/revised-e0dcd990/trial-0/attempt-2/config/base.yaml"],"display":"python train.py /tmp/project/.hpt/studies/revised-e0dcd990/trial-0/attempt-2/config/base.yaml","env":{},"workdir":"/tmp/project"},"placement":{"port":21715,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0","upload":""},"create_time":1798715785.3990304,"state":"ended","stop":null,"notes":{"config_copy":["/tmp/project/.hpt/studies/revised-e0dcd990/trial-0/attempt-2/config/base.yaml"],"params":["*"],"trial":[]},"place":"","start_time":1798715785.4468462,"end_time":1798715785.5784202,"exit_code":0,"reason":null,"lost_reports":0,"waited":0.0,"wait_time":null,"template":{"command":"python train.py {{trial.config}}","env":{},"workdir":".","config":"8dd7dcdeb996b934"}}');
INSERT INTO "attempts" VALUES(2,0,1,'{"trial":0,"number":1,"job":"revised-confirm-bfdc8eab-0-1","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py /tmp/project/.hpt/studies/revised-confirm-bfdc8eab/trial-0/attempt-1/config/base.yaml"],"display":"python train.py /tmp/project/.hpt/studies/revised-confirm-bfdc8eab/trial-0/attempt-1/config/base.yaml","env":{},"workdir":"/tmp/project"},"placement":{"port":22642,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0","upload":""},"create_time":1798715787.510893,"state":"ended","stop":null,"notes":{"config_copy":["/tmp/project/.hpt/studies/revised-confirm-bfdc8eab/trial-0/attempt-1/config/base.yaml"],"params":["*"],"trial":[]},"place":"","start_time":1798715787.5896826,"end_time":1798715787.7288492,"exit_code":0,"reason":null,"lost_reports":0,"waited":0.0,"wait_time":null,"template":{"command":"python train.py {{trial.config}}","env":{},"workdir":".","config":"8dd7dcdeb996b934"}}');
INSERT INTO "attempts" VALUES(2,1,1,'{"trial":1,"number":1,"job":"revised-confirm-bfdc8eab-1-1","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py /tmp/project/.hpt/studies/revised-confirm-bfdc8eab/trial-1/attempt-1/config/base.yaml"],"display":"python train.py /tmp/project/.hpt/studies/revised-confirm-bfdc8eab/trial-1/attempt-1/config/base.yaml","env":{},"workdir":"/tmp/project"},"placement":{"port":30465,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0","upload":""},"create_time":1798715787.7539182,"state":"ended","stop":null,"notes":{"config_copy":["/tmp/project/.hpt/studies/revised-confirm-bfdc8eab/trial-1/attempt-1/config/base.yaml"],"params":["*"],"trial":[]},"place":"","start_time":1798715787.8043628,"end_time":1798715787.9576585,"exit_code":0,"reason":null,"lost_reports":0,"waited":0.0,"wait_time":null,"template":{"command":"python train.py {{trial.config}}","env":{},"workdir":".","config":"8dd7dcdeb996b934"}}');
INSERT INTO "attempts" VALUES(2,2,1,'{"trial":2,"number":1,"job":"revised-confirm-bfdc8eab-2-1","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py /tmp/project/.hpt/studies/revised-confirm-bfdc8eab/trial-2/attempt-1/config/base.yaml"],"display":"python train.py /tmp/project/.hpt/studies/revised-confirm-bfdc8eab/trial-2/attempt-1/config/base.yaml","env":{},"workdir":"/tmp/project"},"placement":{"port":29014,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0","upload":""},"create_time":1798715787.9902065,"state":"ended","stop":null,"notes":{"config_copy":["/tmp/project/.hpt/studies/revised-confirm-bfdc8eab/trial-2/attempt-1/config/base.yaml"],"params":["*"],"trial":[]},"place":"","start_time":1798715788.0757394,"end_time":1798715788.282456,"exit_code":0,"reason":null,"lost_reports":0,"waited":0.0,"wait_time":null,"template":{"command":"python train.py {{trial.config}}","env":{},"workdir":".","config":"8dd7dcdeb996b934"}}');
INSERT INTO "attempts" VALUES(2,3,1,'{"trial":3,"number":1,"job":"revised-confirm-bfdc8eab-3-1","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py /tmp/project/.hpt/studies/revised-confirm-bfdc8eab/trial-3/attempt-1/config/base.yaml"],"display":"python train.py /tmp/project/.hpt/studies/revised-confirm-bfdc8eab/trial-3/attempt-1/config/base.yaml","env":{},"workdir":"/tmp/project"},"placement":{"port":20513,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0","upload":""},"create_time":1798715788.302551,"state":"ended","stop":null,"notes":{"config_copy":["/tmp/project/.hpt/studies/revised-confirm-bfdc8eab/trial-3/attempt-1/config/base.yaml"],"params":["*"],"trial":[]},"place":"","start_time":1798715788.402435,"end_time":1798715788.530095,"exit_code":0,"reason":null,"lost_reports":0,"waited":0.0,"wait_time":null,"template":{"command":"python train.py {{trial.config}}","env":{},"workdir":".","config":"8dd7dcdeb996b934"}}');
CREATE TABLE events (
	id INTEGER NOT NULL, 
	study_id INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	time DOUBLE NOT NULL, 
	level TEXT NOT NULL, 
	message TEXT NOT NULL, 
	"key" TEXT, 
	PRIMARY KEY (id), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "events" VALUES(1,1,4,1.79871578050590586665e+09,'info','Trial 0 started: lr=0.0001006, optimizer=sgd',NULL);
INSERT INTO "events" VALUES(2,1,6,1.79871578067419981951e+09,'info','Trial 0 succeeded: score=4.7237',NULL);
INSERT INTO "events" VALUES(3,1,9,1.79871578082583355906e+09,'info','Trial 1 started: lr=0.0009446, optimizer=sgd',NULL);
INSERT INTO "events" VALUES(4,1,11,1.79871578093746018411e+09,'info','Trial 1 succeeded: score=7.24274',NULL);
INSERT INTO "events" VALUES(5,1,14,1.79871578107452511786e+09,'info','Trial 2 started: lr=0.0002179, optimizer=sgd',NULL);
INSERT INTO "events" VALUES(6,1,17,1.79871578117001605038e+09,'info','Trial 2 succeeded: score=5.77596',NULL);
INSERT INTO "events" VALUES(7,1,19,1.79871578223947644237e+09,'notice','Revised. Version 2 changes:
  lr: was float from 0.0001 to 0.001, log scale; now float from 0.0001 to 0.1, log scale
  trials: was 3; now 5
  points: added {"lr": 0.5}',NULL);
INSERT INTO "events" VALUES(8,1,19,1.79871578223947644237e+09,'notice','Resuming, with 3 trials done.',NULL);
INSERT INTO "events" VALUES(9,1,22,1.79871578254598760604e+09,'info','Trial 3 started: lr=0.5, optimizer=adam',NULL);
INSERT INTO "events" VALUES(10,1,24,1.79871578257136845594e+09,'info','Trial 3 succeeded: score=6.09729',NULL);
INSERT INTO "events" VALUES(11,1,27,1.79871578271890354152e+09,'info','Trial 4 started: lr=0.003751, optimizer=sgd',NULL);
INSERT INTO "events" VALUES(12,1,29,1.79871578272984075546e+09,'info','Trial 4 succeeded: score=7.98741',NULL);
INSERT INTO "events" VALUES(13,1,31,1.79871578389317727086e+09,'notice','Excluded trials 0 and 4.',NULL);
INSERT INTO "events" VALUES(14,1,32,1.79871578527498412135e+09,'notice','Running trial 0 again from nothing.',NULL);
INSERT INTO "events" VALUES(15,1,32,1.79871578527498412135e+09,'notice','Resuming, with 4 trials done.',NULL);
INSERT INTO "events" VALUES(16,1,35,1.79871578558105540274e+09,'info','Trial 0 started again (attempt 2): lr=0.0001006, optimizer=sgd',NULL);
INSERT INTO "events" VALUES(17,1,36,1.79871578558658432953e+09,'info','Trial 0 succeeded: score=4.7237',NULL);
INSERT INTO "events" VALUES(18,2,5,1.7987157877321989537e+09,'info','Trial 0 started: lr=0.0009446, optimizer=sgd, seed=1',NULL);
INSERT INTO "events" VALUES(19,2,7,1.79871578774199438093e+09,'info','Trial 0 succeeded: score=7.29631',NULL);
INSERT INTO "events" VALUES(20,2,9,1.79871578786683487894e+09,'info','Trial 1 started: lr=0.0009446, optimizer=sgd, seed=2',NULL);
INSERT INTO "events" VALUES(21,2,11,1.79871578797218728065e+09,'info','Trial 1 succeeded: score=7.34988',NULL);
INSERT INTO "events" VALUES(22,2,14,1.79871578811098051069e+09,'info','Trial 2 started: lr=0.5, optimizer=adam, seed=1',NULL);
INSERT INTO "events" VALUES(23,2,16,1.79871578829171967512e+09,'info','Trial 2 succeeded: score=6.15086',NULL);
INSERT INTO "events" VALUES(24,2,18,1.79871578842188262941e+09,'info','Trial 3 started: lr=0.5, optimizer=adam, seed=2',NULL);
INSERT INTO "events" VALUES(25,2,20,1.79871578853757834435e+09,'info','Trial 3 succeeded: score=6.20443',NULL);
CREATE TABLE points (
	study_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (study_id, number), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "points" VALUES(1,0,'{"number":0,"params":{"lr":0.00010063455896035814,"optimizer":"sgd","size":64},"search_state":{}}');
INSERT INTO "points" VALUES(1,1,'{"number":1,"params":{"lr":0.0009445810849474499,"optimizer":"sgd","size":64},"search_state":{}}');
INSERT INTO "points" VALUES(1,2,'{"number":2,"params":{"lr":0.00021790197849384799,"optimizer":"sgd","size":64},"search_state":{}}');
INSERT INTO "points" VALUES(1,3,'{"number":3,"params":{"lr":0.5,"optimizer":"adam","size":64},"search_state":{}}');
INSERT INTO "points" VALUES(1,4,'{"number":4,"params":{"lr":0.003750964512213592,"optimizer":"sgd","size":64},"search_state":{}}');
INSERT INTO "points" VALUES(2,0,'{"number":0,"params":{"size":64,"lr":0.0009445810849474499,"optimizer":"sgd"},"search_state":{}}');
INSERT INTO "points" VALUES(2,1,'{"number":1,"params":{"size":64,"lr":0.5,"optimizer":"adam"},"search_state":{}}');
CREATE TABLE priors (
	study_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (study_id, number), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "priors" VALUES(1,0,'{"params":{"lr":0.01,"optimizer":"adam","size":64},"values":[8.5],"source":0,"trained":1.0}');
INSERT INTO "priors" VALUES(1,1,'{"params":{"lr":0.0001,"optimizer":"sgd","size":64},"values":[4.7],"source":0,"trained":1.0}');
CREATE TABLE reports (
	id INTEGER NOT NULL, 
	study_id INTEGER NOT NULL, 
	trial INTEGER NOT NULL, 
	attempt INTEGER NOT NULL, 
	writer TEXT NOT NULL, 
	sequence BIGINT NOT NULL, 
	name TEXT NOT NULL, 
	step BIGINT NOT NULL, 
	value DOUBLE, 
	time DOUBLE NOT NULL, 
	hidden BOOLEAN NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "reports" VALUES(1,1,0,1,'1067482a2b4c31c3',1,'score',1,2.755491,1798715780.574,0);
INSERT INTO "reports" VALUES(2,1,0,1,'1067482a2b4c31c3',2,'cost',1,64.0,1798715780.574,0);
INSERT INTO "reports" VALUES(3,1,0,1,'1067482a2b4c31c3',3,'score',2,3.673987,1798715780.574,0);
INSERT INTO "reports" VALUES(4,1,0,1,'1067482a2b4c31c3',4,'cost',2,64.0,1798715780.574,0);
INSERT INTO "reports" VALUES(5,1,0,1,'1067482a2b4c31c3',5,'score',3,4.133236,1798715780.577,0);
INSERT INTO "reports" VALUES(6,1,0,1,'1067482a2b4c31c3',6,'cost',3,64.0,1798715780.577,0);
INSERT INTO "reports" VALUES(7,1,0,1,'1067482a2b4c31c3',7,'score',4,4.408785,1798715780.581,0);
INSERT INTO "reports" VALUES(8,1,0,1,'1067482a2b4c31c3',8,'cost',4,64.0,1798715780.581,0);
INSERT INTO "reports" VALUES(9,1,0,1,'1067482a2b4c31c3',9,'score',5,4.592484,1798715780.586,0);
INSERT INTO "reports" VALUES(10,1,0,1,'1067482a2b4c31c3',10,'cost',5,64.0,1798715780.586,0);
INSERT INTO "reports" VALUES(11,1,0,1,'1067482a2b4c31c3',11,'score',6,4.723698,1798715780.589,0);
INSERT INTO "reports" VALUES(12,1,0,1,'1067482a2b4c31c3',12,'cost',6,64.0,1798715780.589,0);
INSERT INTO "reports" VALUES(13,1,1,1,'d615da61502e54f3',1,'score',1,4.224933,1798715780.887,0);
INSERT INTO "reports" VALUES(14,1,1,1,'d615da61502e54f3',2,'cost',1,64.0,1798715780.887,0);
INSERT INTO "reports" VALUES(15,1,1,1,'d615da61502e54f3',3,'score',2,5.633244,1798715780.888,0);
INSERT INTO "reports" VALUES(16,1,1,1,'d615da61502e54f3',4,'cost',2,64.0,1798715780.888,0);
INSERT INTO "reports" VALUES(17,1,1,1,'d615da61502e54f3',5,'score',3,6.337399,1798715780.888,0);
INSERT INTO "reports" VALUES(18,1,1,1,'d615da61502e54f3',6,'cost',3,64.0,1798715780.888,0);
INSERT INTO "reports" VALUES(19,1,1,1,'d615da61502e54f3',7,'score',4,6.759892,1798715780.889,0);
INSERT INTO "reports" VALUES(20,1,1,1,'d615da61502e54f3',8,'cost',4,64.0,1798715780.889,0);
INSERT INTO "reports" VALUES(21,1,1,1,'d615da61502e54f3',9,'score',5,7.041554,1798715780.893,0);
INSERT INTO "reports" VALUES(22,1,1,1,'d615da61502e54f3',10,'cost',5,64.0,1798715780.893,0);
INSERT INTO "reports" VALUES(23,1,1,1,'d615da61502e54f3',11,'score',6,7.242742,1798715780.897,0);
INSERT INTO "reports" VALUES(24,1,1,1,'d615da61502e54f3',12,'cost',6,64.0,1798715780.897,0);
INSERT INTO "reports" VALUES(25,1,2,1,'9ce0c3a5fcfb3cf5',1,'score',1,3.369312,1798715781.132,0);
INSERT INTO "reports" VALUES(26,1,2,1,'9ce0c3a5fcfb3cf5',2,'cost',1,64.0,1798715781.132,0);
INSERT INTO "reports" VALUES(27,1,2,1,'9ce0c3a5fcfb3cf5',3,'score',2,4.492416,1798715781.133,0);
INSERT INTO "reports" VALUES(28,1,2,1,'9ce0c3a5fcfb3cf5',4,'cost',2,64.0,1798715781.133,0);
INSERT INTO "reports" VALUES(29,1,2,1,'9ce0c3a5fcfb3cf5',5,'score',3,5.053968,1798715781.133,0);
INSERT INTO "reports" VALUES(30,1,2,1,'9ce0c3a5fcfb3cf5',6,'cost',3,64.0,1798715781.133,0);
INSERT INTO "reports" VALUES(31,1,2,1,'9ce0c3a5fcfb3cf5',7,'score',4,5.390899,1798715781.134,0);
INSERT INTO "reports" VALUES(32,1,2,1,'9ce0c3a5fcfb3cf5',8,'cost',4,64.0,1798715781.134,0);
INSERT INTO "reports" VALUES(33,1,2,1,'9ce0c3a5fcfb3cf5',9,'score',5,5.61552,1798715781.137,0);
INSERT INTO "reports" VALUES(34,1,2,1,'9ce0c3a5fcfb3cf5',10,'cost',5,64.0,1798715781.137,0);
INSERT INTO "reports" VALUES(35,1,2,1,'9ce0c3a5fcfb3cf5',11,'score',6,5.775963,1798715781.138,0);
INSERT INTO "reports" VALUES(36,1,2,1,'9ce0c3a5fcfb3cf5',12,'cost',6,64.0,1798715781.138,0);
INSERT INTO "reports" VALUES(37,1,3,1,'773b71677134340a',1,'score',1,3.55675,1798715782.544,0);
INSERT INTO "reports" VALUES(38,1,3,1,'773b71677134340a',2,'cost',1,64.0,1798715782.544,0);
INSERT INTO "reports" VALUES(39,1,3,1,'773b71677134340a',3,'score',2,4.742334,1798715782.544,0);
INSERT INTO "reports" VALUES(40,1,3,1,'773b71677134340a',4,'cost',2,64.0,1798715782.544,0);
INSERT INTO "reports" VALUES(41,1,3,1,'773b71677134340a',5,'score',3,5.335126,1798715782.545,0);
INSERT INTO "reports" VALUES(42,1,3,1,'773b71677134340a',6,'cost',3,64.0,1798715782.545,0);
INSERT INTO "reports" VALUES(43,1,3,1,'773b71677134340a',7,'score',4,5.690801,1798715782.545,0);
INSERT INTO "reports" VALUES(44,1,3,1,'773b71677134340a',8,'cost',4,64.0,1798715782.545,0);
INSERT INTO "reports" VALUES(45,1,3,1,'773b71677134340a',9,'score',5,5.927917,1798715782.547,0);
INSERT INTO "reports" VALUES(46,1,3,1,'773b71677134340a',10,'cost',5,64.0,1798715782.547,0);
INSERT INTO "reports" VALUES(47,1,3,1,'773b71677134340a',11,'score',6,6.097287,1798715782.547,0);
INSERT INTO "reports" VALUES(48,1,3,1,'773b71677134340a',12,'cost',6,64.0,1798715782.547,0);
INSERT INTO "reports" VALUES(49,1,4,1,'1ea4cc807a818684',1,'score',1,4.659323,1798715782.695,0);
INSERT INTO "reports" VALUES(50,1,4,1,'1ea4cc807a818684',2,'cost',1,64.0,1798715782.695,0);
INSERT INTO "reports" VALUES(51,1,4,1,'1ea4cc807a818684',3,'score',2,6.212431,1798715782.695,0);
INSERT INTO "reports" VALUES(52,1,4,1,'1ea4cc807a818684',4,'cost',2,64.0,1798715782.695,0);
INSERT INTO "reports" VALUES(53,1,4,1,'1ea4cc807a818684',5,'score',3,6.988984,1798715782.697,0);
INSERT INTO "reports" VALUES(54,1,4,1,'1ea4cc807a818684',6,'cost',3,64.0,1798715782.697,0);
INSERT INTO "reports" VALUES(55,1,4,1,'1ea4cc807a818684',7,'score',4,7.454917,1798715782.697,0);
INSERT INTO "reports" VALUES(56,1,4,1,'1ea4cc807a818684',8,'cost',4,64.0,1798715782.697,0);
INSERT INTO "reports" VALUES(57,1,4,1,'1ea4cc807a818684',9,'score',5,7.765538,1798715782.701,0);
INSERT INTO "reports" VALUES(58,1,4,1,'1ea4cc807a818684',10,'cost',5,64.0,1798715782.701,0);
INSERT INTO "reports" VALUES(59,1,4,1,'1ea4cc807a818684',11,'score',6,7.987411,1798715782.702,0);
INSERT INTO "reports" VALUES(60,1,4,1,'1ea4cc807a818684',12,'cost',6,64.0,1798715782.702,0);
INSERT INTO "reports" VALUES(61,1,0,2,'5c25d056f9ae9b08',1,'score',1,2.755491,1798715785.537,0);
INSERT INTO "reports" VALUES(62,1,0,2,'5c25d056f9ae9b08',2,'cost',1,64.0,1798715785.537,0);
INSERT INTO "reports" VALUES(63,1,0,2,'5c25d056f9ae9b08',3,'score',2,3.673987,1798715785.537,0);
INSERT INTO "reports" VALUES(64,1,0,2,'5c25d056f9ae9b08',4,'cost',2,64.0,1798715785.537,0);
INSERT INTO "reports" VALUES(65,1,0,2,'5c25d056f9ae9b08',5,'score',3,4.133236,1798715785.542,0);
INSERT INTO "reports" VALUES(66,1,0,2,'5c25d056f9ae9b08',6,'cost',3,64.0,1798715785.542,0);
INSERT INTO "reports" VALUES(67,1,0,2,'5c25d056f9ae9b08',7,'score',4,4.408785,1798715785.545,0);
INSERT INTO "reports" VALUES(68,1,0,2,'5c25d056f9ae9b08',8,'cost',4,64.0,1798715785.545,0);
INSERT INTO "reports" VALUES(69,1,0,2,'5c25d056f9ae9b08',9,'score',5,4.592484,1798715785.549,0);
INSERT INTO "reports" VALUES(70,1,0,2,'5c25d056f9ae9b08',10,'cost',5,64.0,1798715785.549,0);
INSERT INTO "reports" VALUES(71,1,0,2,'5c25d056f9ae9b08',11,'score',6,4.723698,1798715785.553,0);
INSERT INTO "reports" VALUES(72,1,0,2,'5c25d056f9ae9b08',12,'cost',6,64.0,1798715785.553,0);
INSERT INTO "reports" VALUES(73,2,0,1,'da8272240efdfa9a',1,'score',1,4.256183,1798715787.677,0);
INSERT INTO "reports" VALUES(74,2,0,1,'da8272240efdfa9a',2,'cost',1,64.0,1798715787.677,0);
INSERT INTO "reports" VALUES(75,2,0,1,'da8272240efdfa9a',3,'score',2,5.67491,1798715787.677,0);
INSERT INTO "reports" VALUES(76,2,0,1,'da8272240efdfa9a',4,'cost',2,64.0,1798715787.677,0);
INSERT INTO "reports" VALUES(77,2,0,1,'da8272240efdfa9a',5,'score',3,6.384274,1798715787.68,0);
INSERT INTO "reports" VALUES(78,2,0,1,'da8272240efdfa9a',6,'cost',3,64.0,1798715787.68,0);
INSERT INTO "reports" VALUES(79,2,0,1,'da8272240efdfa9a',7,'score',4,6.809892,1798715787.685,0);
INSERT INTO "reports" VALUES(80,2,0,1,'da8272240efdfa9a',8,'cost',4,64.0,1798715787.685,0);
INSERT INTO "reports" VALUES(81,2,0,1,'da8272240efdfa9a',9,'score',5,7.093638,1798715787.69,0);
INSERT INTO "reports" VALUES(82,2,0,1,'da8272240efdfa9a',10,'cost',5,64.0,1798715787.69,0);
INSERT INTO "reports" VALUES(83,2,0,1,'da8272240efdfa9a',11,'score',6,7.296313,1798715787.693,0);
INSERT INTO "reports" VALUES(84,2,0,1,'da8272240efdfa9a',12,'cost',6,64.0,1798715787.693,0);
INSERT INTO "reports" VALUES(85,2,1,1,'717fda5a717bdbd7',1,'score',1,4.287433,1798715787.925,0);
INSERT INTO "reports" VALUES(86,2,1,1,'717fda5a717bdbd7',2,'cost',1,64.0,1798715787.925,0);
INSERT INTO "reports" VALUES(87,2,1,1,'717fda5a717bdbd7',3,'score',2,5.716577,1798715787.925,0);
INSERT INTO "reports" VALUES(88,2,1,1,'717fda5a717bdbd7',4,'cost',2,64.0,1798715787.925,0);
INSERT INTO "reports" VALUES(89,2,1,1,'717fda5a717bdbd7',5,'score',3,6.431149,1798715787.926,0);
INSERT INTO "reports" VALUES(90,2,1,1,'717fda5a717bdbd7',6,'cost',3,64.0,1798715787.926,0);
INSERT INTO "reports" VALUES(91,2,1,1,'717fda5a717bdbd7',7,'score',4,6.859892,1798715787.926,0);
INSERT INTO "reports" VALUES(92,2,1,1,'717fda5a717bdbd7',8,'cost',4,64.0,1798715787.926,0);
INSERT INTO "reports" VALUES(93,2,1,1,'717fda5a717bdbd7',9,'score',5,7.145721,1798715787.926,0);
INSERT INTO "reports" VALUES(94,2,1,1,'717fda5a717bdbd7',10,'cost',5,64.0,1798715787.926,0);
INSERT INTO "reports" VALUES(95,2,1,1,'717fda5a717bdbd7',11,'score',6,7.349885,1798715787.927,0);
INSERT INTO "reports" VALUES(96,2,1,1,'717fda5a717bdbd7',12,'cost',6,64.0,1798715787.927,0);
INSERT INTO "reports" VALUES(97,2,2,1,'28dce0474c546ba8',1,'score',1,3.588,1798715788.221,0);
INSERT INTO "reports" VALUES(98,2,2,1,'28dce0474c546ba8',2,'cost',1,64.0,1798715788.221,0);
INSERT INTO "reports" VALUES(99,2,2,1,'28dce0474c546ba8',3,'score',2,4.784001,1798715788.227,0);
INSERT INTO "reports" VALUES(100,2,2,1,'28dce0474c546ba8',4,'cost',2,64.0,1798715788.227,0);
INSERT INTO "reports" VALUES(101,2,2,1,'28dce0474c546ba8',5,'score',3,5.382001,1798715788.229,0);
INSERT INTO "reports" VALUES(102,2,2,1,'28dce0474c546ba8',6,'cost',3,64.0,1798715788.229,0);
INSERT INTO "reports" VALUES(103,2,2,1,'28dce0474c546ba8',7,'score',4,5.740801,1798715788.232,0);
INSERT INTO "reports" VALUES(104,2,2,1,'28dce0474c546ba8',8,'cost',4,64.0,1798715788.232,0);
INSERT INTO "reports" VALUES(105,2,2,1,'28dce0474c546ba8',9,'score',5,5.980001,1798715788.238,0);
INSERT INTO "reports" VALUES(106,2,2,1,'28dce0474c546ba8',10,'cost',5,64.0,1798715788.238,0);
INSERT INTO "reports" VALUES(107,2,2,1,'28dce0474c546ba8',11,'score',6,6.150858,1798715788.241,0);
INSERT INTO "reports" VALUES(108,2,2,1,'28dce0474c546ba8',12,'cost',6,64.0,1798715788.241,0);
INSERT INTO "reports" VALUES(109,2,3,1,'8587d994ed25e1ce',1,'score',1,3.61925,1798715788.487,0);
INSERT INTO "reports" VALUES(110,2,3,1,'8587d994ed25e1ce',2,'cost',1,64.0,1798715788.487,0);
INSERT INTO "reports" VALUES(111,2,3,1,'8587d994ed25e1ce',3,'score',2,4.825667,1798715788.487,0);
INSERT INTO "reports" VALUES(112,2,3,1,'8587d994ed25e1ce',4,'cost',2,64.0,1798715788.487,0);
INSERT INTO "reports" VALUES(113,2,3,1,'8587d994ed25e1ce',5,'score',3,5.428876,1798715788.491,0);
INSERT INTO "reports" VALUES(114,2,3,1,'8587d994ed25e1ce',6,'cost',3,64.0,1798715788.491,0);
INSERT INTO "reports" VALUES(115,2,3,1,'8587d994ed25e1ce',7,'score',4,5.790801,1798715788.493,0);
INSERT INTO "reports" VALUES(116,2,3,1,'8587d994ed25e1ce',8,'cost',4,64.0,1798715788.493,0);
INSERT INTO "reports" VALUES(117,2,3,1,'8587d994ed25e1ce',9,'score',5,6.032084,1798715788.497,0);
INSERT INTO "reports" VALUES(118,2,3,1,'8587d994ed25e1ce',10,'cost',5,64.0,1798715788.497,0);
INSERT INTO "reports" VALUES(119,2,3,1,'8587d994ed25e1ce',11,'score',6,6.204429,1798715788.498,0);
INSERT INTO "reports" VALUES(120,2,3,1,'8587d994ed25e1ce',12,'cost',6,64.0,1798715788.498,0);
CREATE TABLE studies (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT NOT NULL, 
	state TEXT NOT NULL, 
	record TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	epoch INTEGER NOT NULL, 
	owner TEXT, 
	owner_time DOUBLE NOT NULL, 
	address TEXT NOT NULL, 
	UNIQUE (name)
);
INSERT INTO "studies" VALUES(1,'revised','succeeded','{"uid":"e0dcd990b4114b779a49cdac2987814d","name":"revised","spec":"{\"name\": \"revised\", \"command\": \"python train.py {{trial.config}}\", \"env\": {}, \"workdir\": \".\", \"config\": {\"name\": \"base.yaml\", \"text\": \"lr: 0.1  # Tuned.\\noptimizer: sgd\\nsize: 16\\n\"}, \"parameters\": {\"lr\": {\"type\": \"float\", \"min\": 0.0001, \"max\": 0.1, \"log\": true, \"step\": null}, \"optimizer\": {\"type\": \"categorical\", \"choices\": [\"sgd\", \"adam\"]}, \"size\": {\"type\": \"constant\", \"value\": 64}}, \"points\": [{\"lr\": 0.5}], \"warm_start\": [\"earlier.csv\"], \"objective\": [{\"metric\": \"score\", \"goal\": \"maximize\", \"use\": \"last\"}], \"collect\": null, \"trials\": 5, \"parallel\": null, \"seed\": 1, \"sampler\": {\"name\": \"auto\"}, \"pruner\": null, \"resources\": {}, \"checkpoints\": {\"dir\": null}, \"max_failed_trials\": null, \"retries\": 0, \"stop_grace\": 10.0, \"trial_timeout\": null, \"stall_timeout\": null, \"study_timeout\": null, \"max_log_size\": 1073741824, \"max_spool_size\": 1073741824, \"backend\": \"local\"}","dir":"/tmp/project","create_time":1798715779.985996,"open_time":1798715785.2749841,"state":"succeeded","reason":{"code":"completed","message":"It ran 5 trials.","log_tail":""},"end_time":1798715785.5865068,"source":{"file":"/tmp/project/revised.yaml","overrides":{"name":null,"backend":null,"trials":null,"settings":[],"command":[],"typed_in":"/tmp/project","parallel":null,"collect":[],"job_dir":null,"parameters":[],"repeats":[],"maximize":[],"minimize":[],"pruner":null,"gpus":null},"names_itself":true},"served":false,"parallel":1,"pinned":{},"min_step":null,"max_step":6,"restart_costs":[],"search_state":{"forecast_fit":[0.9162907318741551,0.9162907318741551,-1.4385205122896063,-1.8902500527058674,0.21087553405729373,-0.7535760419350654,-1.8325814637483102,2.0232738762058773,2.72549937643282]},"reference":null,"home":"/tmp/project/.hpt","fork":"","ran":1.7183363437652588,"run_time":1798715785.2749841,"ran_before_open":1.7183363437652588,"uploads":[],"former_sites":[],"lineage":{"version":2,"earlier_points":3,"outside_points":0,"listed_from":3,"least_points":4},"latest_trial":0,"settled":[]}',37,4,NULL,1.79871578559966135025e+09,'127.0.0.1:45353');
INSERT INTO "studies" VALUES(2,'revised-confirm','succeeded','{"uid":"bfdc8eab401947be8d17301fa161d7ca","name":"revised-confirm","spec":"{\"name\": \"revised-confirm\", \"command\": \"python train.py {{trial.config}}\", \"env\": {}, \"workdir\": \".\", \"config\": {\"name\": \"base.yaml\", \"text\": \"lr: 0.1  # Tuned.\\noptimizer: sgd\\nsize: 16\\n\"}, \"parameters\": {\"size\": {\"type\": \"constant\", \"value\": 64}, \"lr\": {\"type\": \"listed\"}, \"optimizer\": {\"type\": \"listed\"}}, \"points\": [{\"lr\": 0.0009445810849474499, \"optimizer\": \"sgd\"}, {\"lr\": 0.5, \"optimizer\": \"adam\"}], \"repeats\": {\"seed\": [1, 2]}, \"objective\": [{\"metric\": \"score\", \"goal\": \"maximize\", \"use\": \"last\"}], \"collect\": null, \"trials\": 2, \"parallel\": null, \"seed\": null, \"sampler\": {\"name\": \"grid\"}, \"pruner\": null, \"resources\": {}, \"checkpoints\": {\"dir\": null}, \"max_failed_trials\": null, \"retries\": 0, \"stop_grace\": 10.0, \"trial_timeout\": null, \"stall_timeout\": null, \"study_timeout\": null, \"max_log_size\": 1073741824, \"max_spool_size\": 1073741824, \"backend\": \"local\", \"confirms\": {\"study\": \"revised\", \"code\": \"c3053bc4c698bab0\", \"prefix\": 83490, \"used\": [], \"scores\": [[7.242742], [6.097287]]}}","dir":"/tmp/project","create_time":1798715787.3815746,"open_time":1798715787.3815746,"state":"succeeded","reason":{"code":"completed","message":"It ran 4 trials.","log_tail":""},"end_time":1798715788.5375035,"source":null,"served":false,"parallel":1,"pinned":{},"min_step":null,"max_step":6,"restart_costs":[],"search_state":{},"reference":null,"home":"/tmp/project/.hpt","fork":"","ran":null,"run_time":0.0,"ran_before_open":null,"uploads":[],"former_sites":[],"lineage":{"version":1,"earlier_points":0,"outside_points":0,"listed_from":0,"least_points":0},"latest_trial":3,"settled":[]}',21,1,NULL,1.7987157885510611534e+09,'127.0.0.1:46703');
CREATE TABLE trials (
	study_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	value DOUBLE, 
	revision BIGINT NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (study_id, number), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "trials" VALUES(1,0,'succeeded',4.723698,36,'{"number":0,"point":0,"params":{"lr":0.00010063455896035814,"optimizer":"sgd","size":64},"checkpoint_dir":"/tmp/project/.hpt/studies/revised-e0dcd990/trial-0/checkpoints-2","state":"succeeded","reason":null,"summary":{"value":4.723698,"last_step":6,"best_step":6,"steps_run":6,"metrics":{"score":4.723698,"cost":64.0},"others":[],"first_step":1,"score_step":6,"best_step_value":4.723698},"failures":0,"end_time":1798715785.5865068,"repeat":0,"spared":false,"discarded":false,"waits":false,"borrowed":false,"former_dir":"","is_scaled":false,"scale":null,"probes":false,"folder_lasts":true,"excluded":false,"first_attempt":2}');
INSERT INTO "trials" VALUES(1,1,'succeeded',7.242742,11,'{"number":1,"point":1,"params":{"lr":0.0009445810849474499,"optimizer":"sgd","size":64},"checkpoint_dir":"/tmp/project/.hpt/studies/revised-e0dcd990/trial-1/checkpoints","state":"succeeded","reason":null,"summary":{"value":7.242742,"last_step":6,"best_step":6,"steps_run":6,"metrics":{"score":7.242742,"cost":64.0},"others":[],"first_step":1,"score_step":6,"best_step_value":7.242742},"failures":0,"end_time":1798715780.9373877,"repeat":0,"spared":false,"discarded":false,"waits":false,"borrowed":false,"former_dir":"","is_scaled":false,"scale":null,"probes":false,"folder_lasts":true,"excluded":false,"first_attempt":1}');
INSERT INTO "trials" VALUES(1,2,'succeeded',5.775963,17,'{"number":2,"point":2,"params":{"lr":0.00021790197849384799,"optimizer":"sgd","size":64},"checkpoint_dir":"/tmp/project/.hpt/studies/revised-e0dcd990/trial-2/checkpoints","state":"succeeded","reason":null,"summary":{"value":5.775963,"last_step":6,"best_step":6,"steps_run":6,"metrics":{"score":5.775963,"cost":64.0},"others":[],"first_step":1,"score_step":6,"best_step_value":5.775963},"failures":0,"end_time":1798715781.1699498,"repeat":0,"spared":false,"discarded":false,"waits":false,"borrowed":false,"former_dir":"","is_scaled":false,"scale":null,"probes":false,"folder_lasts":true,"excluded":false,"first_attempt":1}');
INSERT INTO "trials" VALUES(1,3,'succeeded',6.097287,24,'{"number":3,"point":3,"params":{"lr":0.5,"optimizer":"adam","size":64},"checkpoint_dir":"/tmp/project/.hpt/studies/revised-e0dcd990/trial-3/checkpoints","state":"succeeded","reason":null,"summary":{"value":6.097287,"last_step":6,"best_step":6,"steps_run":6,"metrics":{"score":6.097287,"cost":64.0},"others":[],"first_step":1,"score_step":6,"best_step_value":6.097287},"failures":0,"end_time":1798715782.5712807,"repeat":0,"spared":false,"discarded":false,"waits":false,"borrowed":false,"former_dir":"","is_scaled":false,"scale":null,"probes":false,"folder_lasts":true,"excluded":false,"first_attempt":1}');
INSERT INTO "trials" VALUES(1,4,'succeeded',NULL,31,'{"number":4,"point":4,"params":{"lr":0.003750964512213592,"optimizer":"sgd","size":64},"checkpoint_dir":"/tmp/project/.hpt/studies/revised-e0dcd990/trial-4/checkpoints","state":"succeeded","reason":null,"summary":{"value":7.987411,"last_step":6,"best_step":6,"steps_run":6,"metrics":{"score":7.987411,"cost":64.0},"others":[],"first_step":1,"score_step":6,"best_step_value":7.987411},"failures":0,"end_time":1798715782.729775,"repeat":0,"spared":false,"discarded":false,"waits":false,"borrowed":false,"former_dir":"","is_scaled":false,"scale":null,"probes":false,"folder_lasts":true,"excluded":true,"first_attempt":1}');
INSERT INTO "trials" VALUES(2,0,'succeeded',7.296313,7,'{"number":0,"point":0,"params":{"size":64,"lr":0.0009445810849474499,"optimizer":"sgd","seed":1},"checkpoint_dir":"/tmp/project/.hpt/studies/revised-confirm-bfdc8eab/trial-0/checkpoints","state":"succeeded","reason":null,"summary":{"value":7.296313,"last_step":6,"best_step":6,"steps_run":6,"metrics":{"score":7.296313,"cost":64.0},"others":[],"first_step":1,"score_step":6,"best_step_value":7.296313},"failures":0,"end_time":1798715787.7419164,"repeat":0,"spared":false,"discarded":false,"waits":false,"borrowed":false,"former_dir":"","is_scaled":false,"scale":null,"probes":false,"folder_lasts":true,"excluded":false,"first_attempt":1}');
INSERT INTO "trials" VALUES(2,1,'succeeded',7.349885,11,'{"number":1,"point":0,"params":{"size":64,"lr":0.0009445810849474499,"optimizer":"sgd","seed":2},"checkpoint_dir":"/tmp/project/.hpt/studies/revised-confirm-bfdc8eab/trial-1/checkpoints","state":"succeeded","reason":null,"summary":{"value":7.349885,"last_step":6,"best_step":6,"steps_run":6,"metrics":{"score":7.349885,"cost":64.0},"others":[],"first_step":1,"score_step":6,"best_step_value":7.349885},"failures":0,"end_time":1798715787.9720793,"repeat":1,"spared":false,"discarded":false,"waits":false,"borrowed":false,"former_dir":"","is_scaled":false,"scale":null,"probes":false,"folder_lasts":true,"excluded":false,"first_attempt":1}');
INSERT INTO "trials" VALUES(2,2,'succeeded',6.150858,16,'{"number":2,"point":1,"params":{"size":64,"lr":0.5,"optimizer":"adam","seed":1},"checkpoint_dir":"/tmp/project/.hpt/studies/revised-confirm-bfdc8eab/trial-2/checkpoints","state":"succeeded","reason":null,"summary":{"value":6.150858,"last_step":6,"best_step":6,"steps_run":6,"metrics":{"score":6.150858,"cost":64.0},"others":[],"first_step":1,"score_step":6,"best_step_value":6.150858},"failures":0,"end_time":1798715788.2916083,"repeat":0,"spared":false,"discarded":false,"waits":false,"borrowed":false,"former_dir":"","is_scaled":false,"scale":null,"probes":false,"folder_lasts":true,"excluded":false,"first_attempt":1}');
INSERT INTO "trials" VALUES(2,3,'succeeded',6.204429,20,'{"number":3,"point":1,"params":{"size":64,"lr":0.5,"optimizer":"adam","seed":2},"checkpoint_dir":"/tmp/project/.hpt/studies/revised-confirm-bfdc8eab/trial-3/checkpoints","state":"succeeded","reason":null,"summary":{"value":6.204429,"last_step":6,"best_step":6,"steps_run":6,"metrics":{"score":6.204429,"cost":64.0},"others":[],"first_step":1,"score_step":6,"best_step_value":6.204429},"failures":0,"end_time":1798715788.5375035,"repeat":1,"spared":false,"discarded":false,"waits":false,"borrowed":false,"former_dir":"","is_scaled":false,"scale":null,"probes":false,"folder_lasts":true,"excluded":false,"first_attempt":1}');
CREATE TABLE uploads (
	study_id INTEGER NOT NULL, 
	digest TEXT NOT NULL, 
	number INTEGER NOT NULL, 
	data BLOB NOT NULL, 
	PRIMARY KEY (study_id, digest, number), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
CREATE TABLE versions (
	study_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (study_id, number), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "versions" VALUES(1,1,'{"number":1,"spec":"{\"name\": \"revised\", \"command\": \"python train.py {{trial.config}}\", \"env\": {}, \"workdir\": \".\", \"config\": {\"name\": \"base.yaml\", \"text\": \"lr: 0.1  # Tuned.\\noptimizer: sgd\\nsize: 16\\n\"}, \"parameters\": {\"lr\": {\"type\": \"float\", \"min\": 0.0001, \"max\": 0.001, \"log\": true, \"step\": null}, \"optimizer\": {\"type\": \"categorical\", \"choices\": [\"sgd\", \"adam\"]}, \"size\": {\"type\": \"constant\", \"value\": 64}}, \"points\": [], \"warm_start\": [\"earlier.csv\"], \"objective\": [{\"metric\": \"score\", \"goal\": \"maximize\", \"use\": \"last\"}], \"collect\": null, \"trials\": 3, \"parallel\": null, \"seed\": 1, \"sampler\": {\"name\": \"auto\"}, \"pruner\": null, \"resources\": {}, \"checkpoints\": {\"dir\": null}, \"max_failed_trials\": null, \"retries\": 0, \"stop_grace\": 10.0, \"trial_timeout\": null, \"stall_timeout\": null, \"study_timeout\": null, \"max_log_size\": 1073741824, \"max_spool_size\": 1073741824, \"backend\": \"local\"}","create_time":1798715779.985996,"first_trial":0,"changes":[]}');
INSERT INTO "versions" VALUES(1,2,'{"number":2,"spec":"{\"name\": \"revised\", \"command\": \"python train.py {{trial.config}}\", \"env\": {}, \"workdir\": \".\", \"config\": {\"name\": \"base.yaml\", \"text\": \"lr: 0.1  # Tuned.\\noptimizer: sgd\\nsize: 16\\n\"}, \"parameters\": {\"lr\": {\"type\": \"float\", \"min\": 0.0001, \"max\": 0.1, \"log\": true, \"step\": null}, \"optimizer\": {\"type\": \"categorical\", \"choices\": [\"sgd\", \"adam\"]}, \"size\": {\"type\": \"constant\", \"value\": 64}}, \"points\": [{\"lr\": 0.5}], \"warm_start\": [\"earlier.csv\"], \"objective\": [{\"metric\": \"score\", \"goal\": \"maximize\", \"use\": \"last\"}], \"collect\": null, \"trials\": 5, \"parallel\": null, \"seed\": 1, \"sampler\": {\"name\": \"auto\"}, \"pruner\": null, \"resources\": {}, \"checkpoints\": {\"dir\": null}, \"max_failed_trials\": null, \"retries\": 0, \"stop_grace\": 10.0, \"trial_timeout\": null, \"stall_timeout\": null, \"study_timeout\": null, \"max_log_size\": 1073741824, \"max_spool_size\": 1073741824, \"backend\": \"local\"}","create_time":1798715782.2394764,"first_trial":3,"changes":["lr: was float from 0.0001 to 0.001, log scale; now float from 0.0001 to 0.1, log scale","trials: was 3; now 5","points: added {\"lr\": 0.5}"]}');
CREATE INDEX reports_by_step ON reports (study_id, trial, attempt, name, step);
CREATE UNIQUE INDEX reports_once ON reports (study_id, trial, attempt, writer, sequence);
CREATE INDEX events_by_revision ON events (study_id, revision);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('studies',2);
COMMIT;
