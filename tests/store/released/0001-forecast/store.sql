BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE attempts (
	study_id INTEGER NOT NULL, 
	trial INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (study_id, trial, number), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "attempts" VALUES(1,0,1,'{"trial":0,"number":1,"job":"auto-b99c3cc7-0-1","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py"],"display":"python train.py","env":{},"workdir":"/tmp/project"},"placement":{"port":25537,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0"},"create_time":1798589883.9880512,"state":"ended","stop":{"outcome":"paused","reason":{"code":"paused","message":"score was 4.71754 at step 1, which has not earned it more training so far.","log_tail":""},"time":1798589884.0590172,"step":1},"notes":{"params":["*"],"cooperates":[]},"place":"","start_time":1798589884.0133293,"end_time":1798589884.074797,"exit_code":0,"reason":{"code":"paused","message":"score was 4.71754 at step 1, which has not earned it more training so far.","log_tail":""},"lost_reports":0,"waited":0.0,"wait_time":null}');
INSERT INTO "attempts" VALUES(1,1,1,'{"trial":1,"number":1,"job":"auto-b99c3cc7-1-1","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py"],"display":"python train.py","env":{},"workdir":"/tmp/project"},"placement":{"port":22606,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0"},"create_time":1798589884.0833726,"state":"ended","stop":{"outcome":"paused","reason":{"code":"paused","message":"score was 5.0797 at step 1, which has not earned it more training so far.","log_tail":""},"time":1798589884.1503353,"step":1},"notes":{"params":["*"],"cooperates":[]},"place":"","start_time":1798589884.105402,"end_time":1798589884.166577,"exit_code":0,"reason":{"code":"paused","message":"score was 5.0797 at step 1, which has not earned it more training so far.","log_tail":""},"lost_reports":0,"waited":0.0,"wait_time":null}');
INSERT INTO "attempts" VALUES(1,2,1,'{"trial":2,"number":1,"job":"auto-b99c3cc7-2-1","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py"],"display":"python train.py","env":{},"workdir":"/tmp/project"},"placement":{"port":25925,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0"},"create_time":1798589884.1867561,"state":"ended","stop":{"outcome":"paused","reason":{"code":"paused","message":"score was 4.89729 at step 1, which has not earned it more training so far.","log_tail":""},"time":1798589884.2541342,"step":1},"notes":{"params":["*"],"cooperates":[]},"place":"","start_time":1798589884.209371,"end_time":1798589884.266001,"exit_code":0,"reason":{"code":"paused","message":"score was 4.89729 at step 1, which has not earned it more training so far.","log_tail":""},"lost_reports":0,"waited":0.0,"wait_time":null}');
INSERT INTO "attempts" VALUES(1,3,1,'{"trial":3,"number":1,"job":"auto-b99c3cc7-3-1","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py"],"display":"python train.py","env":{},"workdir":"/tmp/project"},"placement":{"port":20762,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0"},"create_time":1798589884.2766771,"state":"ended","stop":{"outcome":"paused","reason":{"code":"paused","message":"score was 4.6856 at step 1, which has not earned it more training so far.","log_tail":""},"time":1798589884.377724,"step":1},"notes":{"params":["*"],"cooperates":[]},"place":"","start_time":1798589884.3111308,"end_time":1798589884.4062006,"exit_code":0,"reason":{"code":"paused","message":"score was 4.6856 at step 1, which has not earned it more training so far.","log_tail":""},"lost_reports":0,"waited":0.0,"wait_time":null}');
INSERT INTO "attempts" VALUES(1,4,1,'{"trial":4,"number":1,"job":"auto-b99c3cc7-4-1","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py"],"display":"python train.py","env":{},"workdir":"/tmp/project"},"placement":{"port":22711,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0"},"create_time":1798589884.436006,"state":"ended","stop":{"outcome":"paused","reason":{"code":"paused","message":"score was 4.27041 at step 1, which has not earned it more training so far.","log_tail":""},"time":1798589884.535672,"step":1},"notes":{"params":["*"],"cooperates":[]},"place":"","start_time":1798589884.4752517,"end_time":1798589884.593668,"exit_code":0,"reason":{"code":"paused","message":"score was 4.27041 at step 1, which has not earned it more training so far.","log_tail":""},"lost_reports":0,"waited":0.0,"wait_time":null}');
INSERT INTO "attempts" VALUES(1,5,1,'{"trial":5,"number":1,"job":"auto-b99c3cc7-5-1","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py"],"display":"python train.py","env":{},"workdir":"/tmp/project"},"placement":{"port":22866,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0"},"create_time":1798589884.6294248,"state":"ended","stop":{"outcome":"paused","reason":{"code":"paused","message":"score was 4.40133 at step 1, which has not earned it more training so far.","log_tail":""},"time":1798589884.7796352,"step":1},"notes":{"params":["*"],"cooperates":[]},"place":"","start_time":1798589884.6785145,"end_time":1798589884.8060663,"exit_code":0,"reason":{"code":"paused","message":"score was 4.40133 at step 1, which has not earned it more training so far.","log_tail":""},"lost_reports":0,"waited":0.0,"wait_time":null}');
INSERT INTO "attempts" VALUES(1,6,1,'{"trial":6,"number":1,"job":"auto-b99c3cc7-6-1","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py"],"display":"python train.py","env":{},"workdir":"/tmp/project"},"placement":{"port":21872,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0"},"create_time":1798589884.8337617,"state":"ended","stop":{"outcome":"paused","reason":{"code":"paused","message":"score was 4.17991 at step 1, which has not earned it more training so far.","log_tail":""},"time":1798589885.049282,"step":1},"notes":{"params":["*"],"cooperates":[]},"place":"","start_time":1798589884.9162517,"end_time":1798589885.1041398,"exit_code":0,"reason":{"code":"paused","message":"score was 4.17991 at step 1, which has not earned it more training so far.","log_tail":""},"lost_reports":0,"waited":0.0,"wait_time":null}');
INSERT INTO "attempts" VALUES(1,1,2,'{"trial":1,"number":2,"job":"auto-b99c3cc7-1-2","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py"],"display":"python train.py","env":{},"workdir":"/tmp/project"},"placement":{"port":20497,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0"},"create_time":1798589885.1339102,"state":"ended","stop":{"outcome":"paused","reason":{"code":"paused","message":"score was 6.77294 at step 2, which has not earned it more training so far.","log_tail":""},"time":1798589885.2652826,"step":2},"notes":{"params":["*"],"cooperates":[]},"place":"","start_time":1798589885.2043147,"end_time":1798589885.2860713,"exit_code":0,"reason":{"code":"paused","message":"score was 6.77294 at step 2, which has not earned it more training so far.","log_tail":""},"lost_reports":0,"waited":0.0,"wait_time":null}');
INSERT INTO "attempts" VALUES(1,2,2,'{"trial":2,"number":2,"job":"auto-b99c3cc7-2-2","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py"],"display":"python train.py","env":{},"workdir":"/tmp/project"},"placement":{"port":20231,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0"},"create_time":1798589885.3113086,"state":"ended","stop":{"outcome":"paused","reason":{"code":"paused","message":"score was 6.52972 at step 2, which has not earned it more training so far.","log_tail":""},"time":1798589885.4427674,"step":2},"notes":{"params":["*"],"cooperates":[]},"place":"","start_time":1798589885.383032,"end_time":1798589885.481812,"exit_code":0,"reason":{"code":"paused","message":"score was 6.52972 at step 2, which has not earned it more training so far.","log_tail":""},"lost_reports":0,"waited":0.0,"wait_time":null}');
INSERT INTO "attempts" VALUES(1,1,3,'{"trial":1,"number":3,"job":"auto-b99c3cc7-1-3","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py"],"display":"python train.py","env":{},"workdir":"/tmp/project"},"placement":{"port":26220,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0"},"create_time":1798589885.5051522,"state":"ended","stop":{"outcome":"paused","reason":{"code":"paused","message":"score was 8.12753 at step 4, which has not earned it more training so far.","log_tail":""},"time":1798589885.7438257,"step":4},"notes":{"params":["*"],"cooperates":[]},"place":"","start_time":1798589885.6014616,"end_time":1798589885.791342,"exit_code":0,"reason":{"code":"paused","message":"score was 8.12753 at step 4, which has not earned it more training so far.","log_tail":""},"lost_reports":0,"waited":0.0,"wait_time":null}');
INSERT INTO "attempts" VALUES(1,7,1,'{"trial":7,"number":1,"job":"auto-b99c3cc7-7-1","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py"],"display":"python train.py","env":{},"workdir":"/tmp/project"},"placement":{"port":26485,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0"},"create_time":1798589885.8280866,"state":"ended","stop":null,"notes":{"params":["*"],"cooperates":[]},"place":"","start_time":1798589885.9064374,"end_time":1798589886.1639736,"exit_code":0,"reason":null,"lost_reports":0,"waited":0.0,"wait_time":null}');
INSERT INTO "attempts" VALUES(1,1,4,'{"trial":1,"number":4,"job":"auto-b99c3cc7-1-4","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py"],"display":"python train.py","env":{},"workdir":"/tmp/project"},"placement":{"port":21610,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0"},"create_time":1798589886.1972334,"state":"ended","stop":null,"notes":{"params":["*"],"cooperates":[]},"place":"","start_time":1798589886.271786,"end_time":1798589886.4847877,"exit_code":0,"reason":null,"lost_reports":0,"waited":0.0,"wait_time":null}');
INSERT INTO "attempts" VALUES(1,8,1,'{"trial":8,"number":1,"job":"auto-b99c3cc7-8-1","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py"],"display":"python train.py","env":{},"workdir":"/tmp/project"},"placement":{"port":29205,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0"},"create_time":1798589886.5201535,"state":"ended","stop":{"outcome":"paused","reason":{"code":"paused","message":"score was 5.8002 at step 2, which has not earned it more training so far.","log_tail":""},"time":1798589886.7388968,"step":2},"notes":{"params":["*"],"cooperates":[]},"place":"","start_time":1798589886.5885875,"end_time":1798589886.7965803,"exit_code":0,"reason":{"code":"paused","message":"score was 5.8002 at step 2, which has not earned it more training so far.","log_tail":""},"lost_reports":0,"waited":0.0,"wait_time":null}');
INSERT INTO "attempts" VALUES(1,9,1,'{"trial":9,"number":1,"job":"auto-b99c3cc7-9-1","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py"],"display":"python train.py","env":{},"workdir":"/tmp/project"},"placement":{"port":28370,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0"},"create_time":1798589886.8227978,"state":"ended","stop":null,"notes":{"params":["*"],"cooperates":[]},"place":"","start_time":1798589886.8942966,"end_time":1798589887.2429538,"exit_code":0,"reason":null,"lost_reports":0,"waited":0.0,"wait_time":null}');
INSERT INTO "attempts" VALUES(1,10,1,'{"trial":10,"number":1,"job":"auto-b99c3cc7-10-1","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py"],"display":"python train.py","env":{},"workdir":"/tmp/project"},"placement":{"port":25151,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0"},"create_time":1798589887.2760537,"state":"ended","stop":{"outcome":"paused","reason":{"code":"paused","message":"score was 6.51327 at step 2, which has not earned it more training so far.","log_tail":""},"time":1798589887.533113,"step":2},"notes":{"params":["*"],"cooperates":[]},"place":"","start_time":1798589887.3412054,"end_time":1798589887.5746443,"exit_code":0,"reason":{"code":"paused","message":"score was 6.51327 at step 2, which has not earned it more training so far.","log_tail":""},"lost_reports":0,"waited":0.0,"wait_time":null}');
INSERT INTO "attempts" VALUES(1,11,1,'{"trial":11,"number":1,"job":"auto-b99c3cc7-11-1","backend":"local","launch":{"argv":["/bin/sh","-c","python train.py"],"display":"python train.py","env":{},"workdir":"/tmp/project"},"placement":{"port":29059,"devices":[],"share":1.0},"code":{"commit":"","digest":"c3053bc4c698bab0"},"create_time":1798589887.6231885,"state":"ended","stop":{"outcome":"pending","reason":{"code":"interrupted","message":"The study was interrupted.","log_tail":""},"time":1798589887.8635511,"step":null},"notes":{"params":["*"],"cooperates":[]},"place":"","start_time":1798589887.7017848,"end_time":1798589887.893687,"exit_code":-15,"reason":{"code":"interrupted","message":"The study was interrupted.","log_tail":""},"lost_reports":0,"waited":0.0,"wait_time":null}');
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
INSERT INTO "events" VALUES(1,1,5,1.79858988406229805944e+09,'info','Trial 0 started: lr=0.002747, size=96, optimizer=sgd',NULL);
INSERT INTO "events" VALUES(2,1,6,1.79858988407645750042e+09,'info','Trial 0 was paused: score was 4.71754 at step 1, which has not earned it more training so far.',NULL);
INSERT INTO "events" VALUES(3,1,10,1.79858988415217614176e+09,'info','Trial 1 started: lr=0.02913, size=112, optimizer=adam',NULL);
INSERT INTO "events" VALUES(4,1,11,1.79858988416967034338e+09,'info','Trial 1 was paused: score was 5.0797 at step 1, which has not earned it more training so far.',NULL);
INSERT INTO "events" VALUES(5,1,15,1.79858988425570082668e+09,'info','Trial 2 started: lr=0.005205, size=48, optimizer=adam',NULL);
INSERT INTO "events" VALUES(6,1,16,1.79858988426774477954e+09,'info','Trial 2 was paused: score was 4.89729 at step 1, which has not earned it more training so far.',NULL);
INSERT INTO "events" VALUES(7,1,20,1.79858988438581919666e+09,'info','Trial 3 started: lr=0.01152, size=48, optimizer=sgd',NULL);
INSERT INTO "events" VALUES(8,1,21,1.79858988441097545621e+09,'info','Trial 3 was paused: score was 4.6856 at step 1, which has not earned it more training so far.',NULL);
INSERT INTO "events" VALUES(9,1,25,1.79858988454230475425e+09,'info','Trial 4 started: lr=0.0005513, size=80, optimizer=adam',NULL);
INSERT INTO "events" VALUES(10,1,26,1.79858988459598207474e+09,'info','Trial 4 was paused: score was 4.27041 at step 1, which has not earned it more training so far.',NULL);
INSERT INTO "events" VALUES(11,1,29,1.79858988474804472922e+09,'info','Trial 5 started: lr=0.001239, size=80, optimizer=sgd',NULL);
INSERT INTO "events" VALUES(12,1,31,1798589884.80799,'info','Trial 5 was paused: score was 4.40133 at step 1, which has not earned it more training so far.',NULL);
INSERT INTO "events" VALUES(13,1,34,1.79858988495892453199e+09,'info','Trial 6 started: lr=0.0006621, size=32, optimizer=adam',NULL);
INSERT INTO "events" VALUES(14,1,36,1.79858988510621309276e+09,'info','Trial 6 was paused: score was 4.17991 at step 1, which has not earned it more training so far.',NULL);
INSERT INTO "events" VALUES(15,1,39,1.7985898852531442642e+09,'info','Trial 1 started again (attempt 2): lr=0.02913, size=112, optimizer=adam',NULL);
INSERT INTO "events" VALUES(16,1,41,1.79858988528852128986e+09,'info','Trial 1 was paused: score was 6.77294 at step 2, which has not earned it more training so far.',NULL);
INSERT INTO "events" VALUES(17,1,45,1.79858988544585323334e+09,'info','Trial 2 started again (attempt 2): lr=0.005205, size=48, optimizer=adam',NULL);
INSERT INTO "events" VALUES(18,1,46,1.7985898854884219169e+09,'info','Trial 2 was paused: score was 6.52972 at step 2, which has not earned it more training so far.',NULL);
INSERT INTO "events" VALUES(19,1,49,1.79858988562113809592e+09,'info','Trial 1 started again (attempt 3): lr=0.02913, size=112, optimizer=adam',NULL);
INSERT INTO "events" VALUES(20,1,52,1.79858988579381251331e+09,'info','Trial 1 was paused: score was 8.12753 at step 4, which has not earned it more training so far.',NULL);
INSERT INTO "events" VALUES(21,1,55,1.79858988595699763302e+09,'info','Trial 7 started: lr=0.0905, size=16, optimizer=adam',NULL);
INSERT INTO "events" VALUES(22,1,62,1.7985898861658725738e+09,'info','Trial 7 succeeded: score=7.46553',NULL);
INSERT INTO "events" VALUES(23,1,66,1.79858988642022633551e+09,'info','Trial 1 started again (attempt 4): lr=0.02913, size=112, optimizer=adam',NULL);
INSERT INTO "events" VALUES(24,1,68,1.79858988649226951596e+09,'info','Trial 1 succeeded: score=8.70806',NULL);
INSERT INTO "events" VALUES(25,1,71,1.79858988664133739475e+09,'info','Trial 8 started: lr=0.09154, size=80, optimizer=sgd',NULL);
INSERT INTO "events" VALUES(26,1,74,1.79858988680218839645e+09,'info','Trial 8 was paused: score was 5.8002 at step 2, which has not earned it more training so far.',NULL);
INSERT INTO "events" VALUES(27,1,77,1.79858988694885420797e+09,'info','Trial 9 started: lr=0.005494, size=128, optimizer=adam',NULL);
INSERT INTO "events" VALUES(28,1,84,1.79858988725035095213e+09,'info','Trial 9 succeeded: score=8.942',NULL);
INSERT INTO "events" VALUES(29,1,87,1.79858988738901138301e+09,'info','Trial 10 started: lr=0.003314, size=128, optimizer=sgd',NULL);
INSERT INTO "events" VALUES(30,1,90,1.79858988757980656626e+09,'info','Trial 10 was paused: score was 6.51327 at step 2, which has not earned it more training so far.',NULL);
INSERT INTO "events" VALUES(31,1,93,1.79858988774058127404e+09,'info','Trial 11 started: lr=0.01488, size=128, optimizer=adam',NULL);
INSERT INTO "events" VALUES(32,1,98,1.79858988789925217629e+09,'info','Trial 11 will run again: The study was interrupted.',NULL);
CREATE TABLE points (
	study_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (study_id, number), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "points" VALUES(1,0,'{"number":0,"params":{"lr":0.0027468070539179517,"size":96,"optimizer":"sgd"},"search_state":{"bars":[[1,0.0,0],[2,0.0,0],[4,0.0,0]]}}');
INSERT INTO "points" VALUES(1,1,'{"number":1,"params":{"lr":0.029128544861727973,"size":112,"optimizer":"adam"},"search_state":{"bars":[[1,0.9999,8],[2,0.6388,3],[4,0.4033,2]]}}');
INSERT INTO "points" VALUES(1,2,'{"number":2,"params":{"lr":0.0052049875201880536,"size":48,"optimizer":"adam"},"search_state":{"bars":[[1,0.3175,7],[2,0.5889,1],[4,0.6134,0]]}}');
INSERT INTO "points" VALUES(1,3,'{"number":3,"params":{"lr":0.011524420756195359,"size":48,"optimizer":"sgd"},"search_state":{"bars":[[1,0.0,3],[2,0.0,0],[4,0.0,0]]}}');
INSERT INTO "points" VALUES(1,4,'{"number":4,"params":{"lr":0.0005512666563033542,"size":80,"optimizer":"adam"},"search_state":{"bars":[[1,0.0,4],[2,0.0,0],[4,0.0,0]]}}');
INSERT INTO "points" VALUES(1,5,'{"number":5,"params":{"lr":0.0012392881623802161,"size":80,"optimizer":"sgd"},"search_state":{"bars":[[1,0.0,5],[2,0.0,0],[4,0.0,0]]}}');
INSERT INTO "points" VALUES(1,6,'{"number":6,"params":{"lr":0.0006621253871909476,"size":32,"optimizer":"adam"},"search_state":{"bars":[[1,0.0,6],[2,0.0,0],[4,0.0,0]]}}');
INSERT INTO "points" VALUES(1,7,'{"number":7,"params":{"lr":0.0905039513007411,"size":16,"optimizer":"adam"},"search_state":{"bars":[[1,0.9945,7],[2,0.9421,2],[4,0.7879,1]]}}');
INSERT INTO "points" VALUES(1,8,'{"number":8,"params":{"lr":0.09153987409126461,"size":80,"optimizer":"sgd"},"search_state":{"bars":[[1,0.9518,8],[2,0.7449,3],[4,0.4951,2]]}}');
INSERT INTO "points" VALUES(1,9,'{"number":9,"params":{"lr":0.00549367182892874,"size":128,"optimizer":"adam"},"search_state":{"bars":[[1,0.4968,9],[2,0.3509,4],[4,0.4518,2]]}}');
INSERT INTO "points" VALUES(1,10,'{"number":10,"params":{"lr":0.0033137615782734197,"size":128,"optimizer":"sgd"},"search_state":{"bars":[[1,0.4136,10],[2,0.3373,5],[4,0.4408,3]]}}');
INSERT INTO "points" VALUES(1,11,'{"number":11,"params":{"lr":0.014876868466504945,"size":128,"optimizer":"adam"},"search_state":{"bars":[[1,0.281,11],[2,0.2911,6],[4,0.4687,3]]}}');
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
INSERT INTO "reports" VALUES(1,1,0,1,'16b723afa8c557f6',1,'score',1,4.717543,1798589884.054,0);
INSERT INTO "reports" VALUES(2,1,0,1,'16b723afa8c557f6',2,'cost',1,96.0,1798589884.054,0);
INSERT INTO "reports" VALUES(3,1,1,1,'20ab7464614e9efc',1,'score',1,5.079704,1798589884.142,0);
INSERT INTO "reports" VALUES(4,1,1,1,'20ab7464614e9efc',2,'cost',1,112.0,1798589884.142,0);
INSERT INTO "reports" VALUES(5,1,2,1,'429e15f8eda21ce4',1,'score',1,4.897291,1798589884.249,0);
INSERT INTO "reports" VALUES(6,1,2,1,'429e15f8eda21ce4',2,'cost',1,48.0,1798589884.249,0);
INSERT INTO "reports" VALUES(7,1,3,1,'2cc99407eff25f81',1,'score',1,4.685602,1798589884.37,0);
INSERT INTO "reports" VALUES(8,1,3,1,'2cc99407eff25f81',2,'cost',1,48.0,1798589884.37,0);
INSERT INTO "reports" VALUES(9,1,4,1,'ee1b080bb476dcb7',1,'score',1,4.270415,1798589884.527,0);
INSERT INTO "reports" VALUES(10,1,4,1,'ee1b080bb476dcb7',2,'cost',1,80.0,1798589884.527,0);
INSERT INTO "reports" VALUES(11,1,5,1,'14d452ea54795d7e',1,'score',1,4.401332,1798589884.77,0);
INSERT INTO "reports" VALUES(12,1,5,1,'14d452ea54795d7e',2,'cost',1,80.0,1798589884.77,0);
INSERT INTO "reports" VALUES(13,1,6,1,'7fabe69a47639aec',1,'score',1,4.179909,1798589885.042,0);
INSERT INTO "reports" VALUES(14,1,6,1,'7fabe69a47639aec',2,'cost',1,32.0,1798589885.042,0);
INSERT INTO "reports" VALUES(15,1,1,2,'5809eb48c91251ab',1,'score',2,6.772939,1798589885.262,0);
INSERT INTO "reports" VALUES(16,1,1,2,'5809eb48c91251ab',2,'cost',2,112.0,1798589885.262,0);
INSERT INTO "reports" VALUES(17,1,2,2,'abac37092e0a9255',1,'score',2,6.529721,1798589885.435,0);
INSERT INTO "reports" VALUES(18,1,2,2,'abac37092e0a9255',2,'cost',2,48.0,1798589885.435,0);
INSERT INTO "reports" VALUES(19,1,1,3,'62f2226bd87fc4c0',1,'score',3,7.619556,1798589885.724,0);
INSERT INTO "reports" VALUES(20,1,1,3,'62f2226bd87fc4c0',2,'cost',3,112.0,1798589885.724,0);
INSERT INTO "reports" VALUES(21,1,1,3,'62f2226bd87fc4c0',3,'score',4,8.127526,1798589885.74,0);
INSERT INTO "reports" VALUES(22,1,1,3,'62f2226bd87fc4c0',4,'cost',4,112.0,1798589885.74,0);
INSERT INTO "reports" VALUES(23,1,7,1,'27fee323cdb20f64',1,'score',1,4.354894,1798589886.032,0);
INSERT INTO "reports" VALUES(24,1,7,1,'27fee323cdb20f64',2,'cost',1,16.0,1798589886.032,0);
INSERT INTO "reports" VALUES(25,1,7,1,'27fee323cdb20f64',3,'score',2,5.806525,1798589886.055,0);
INSERT INTO "reports" VALUES(26,1,7,1,'27fee323cdb20f64',4,'cost',2,16.0,1798589886.055,0);
INSERT INTO "reports" VALUES(27,1,7,1,'27fee323cdb20f64',5,'score',3,6.53234,1798589886.072,0);
INSERT INTO "reports" VALUES(28,1,7,1,'27fee323cdb20f64',6,'cost',3,16.0,1798589886.072,0);
INSERT INTO "reports" VALUES(29,1,7,1,'27fee323cdb20f64',7,'score',4,6.96783,1798589886.092,0);
INSERT INTO "reports" VALUES(30,1,7,1,'27fee323cdb20f64',8,'cost',4,16.0,1798589886.092,0);
INSERT INTO "reports" VALUES(31,1,7,1,'27fee323cdb20f64',9,'score',5,7.258156,1798589886.104,0);
INSERT INTO "reports" VALUES(32,1,7,1,'27fee323cdb20f64',10,'cost',5,16.0,1798589886.104,0);
INSERT INTO "reports" VALUES(33,1,7,1,'27fee323cdb20f64',11,'score',6,7.465532,1798589886.116,0);
INSERT INTO "reports" VALUES(34,1,7,1,'27fee323cdb20f64',12,'cost',6,16.0,1798589886.116,0);
INSERT INTO "reports" VALUES(35,1,1,4,'f11060fadf6f7868',1,'score',5,8.466173,1798589886.404,0);
INSERT INTO "reports" VALUES(36,1,1,4,'f11060fadf6f7868',2,'cost',5,112.0,1798589886.404,0);
INSERT INTO "reports" VALUES(37,1,1,4,'f11060fadf6f7868',3,'score',6,8.708064,1798589886.416,0);
INSERT INTO "reports" VALUES(38,1,1,4,'f11060fadf6f7868',4,'cost',6,112.0,1798589886.416,0);
INSERT INTO "reports" VALUES(39,1,8,1,'e2719bce4f3a2d3d',1,'score',1,4.350153,1798589886.724,0);
INSERT INTO "reports" VALUES(40,1,8,1,'e2719bce4f3a2d3d',2,'cost',1,80.0,1798589886.724,0);
INSERT INTO "reports" VALUES(41,1,8,1,'e2719bce4f3a2d3d',3,'score',2,5.800204,1798589886.732,0);
INSERT INTO "reports" VALUES(42,1,8,1,'e2719bce4f3a2d3d',4,'cost',2,80.0,1798589886.732,0);
INSERT INTO "reports" VALUES(43,1,9,1,'0c6afb71f91ed84b',1,'score',1,5.216164,1798589887.092,0);
INSERT INTO "reports" VALUES(44,1,9,1,'0c6afb71f91ed84b',2,'cost',1,128.0,1798589887.092,0);
INSERT INTO "reports" VALUES(45,1,9,1,'0c6afb71f91ed84b',3,'score',2,6.954886,1798589887.113,0);
INSERT INTO "reports" VALUES(46,1,9,1,'0c6afb71f91ed84b',4,'cost',2,128.0,1798589887.113,0);
INSERT INTO "reports" VALUES(47,1,9,1,'0c6afb71f91ed84b',5,'score',3,7.824246,1798589887.124,0);
INSERT INTO "reports" VALUES(48,1,9,1,'0c6afb71f91ed84b',6,'cost',3,128.0,1798589887.124,0);
INSERT INTO "reports" VALUES(49,1,9,1,'0c6afb71f91ed84b',7,'score',4,8.345863,1798589887.138,0);
INSERT INTO "reports" VALUES(50,1,9,1,'0c6afb71f91ed84b',8,'cost',4,128.0,1798589887.138,0);
INSERT INTO "reports" VALUES(51,1,9,1,'0c6afb71f91ed84b',9,'score',5,8.693607,1798589887.157,0);
INSERT INTO "reports" VALUES(52,1,9,1,'0c6afb71f91ed84b',10,'cost',5,128.0,1798589887.157,0);
INSERT INTO "reports" VALUES(53,1,9,1,'0c6afb71f91ed84b',11,'score',6,8.941996,1798589887.18,0);
INSERT INTO "reports" VALUES(54,1,9,1,'0c6afb71f91ed84b',12,'cost',6,128.0,1798589887.18,0);
INSERT INTO "reports" VALUES(55,1,10,1,'d3d6ccee70a3bd54',1,'score',1,4.884954,1798589887.511,0);
INSERT INTO "reports" VALUES(56,1,10,1,'d3d6ccee70a3bd54',2,'cost',1,128.0,1798589887.511,0);
INSERT INTO "reports" VALUES(57,1,10,1,'d3d6ccee70a3bd54',3,'score',2,6.513272,1798589887.533,0);
INSERT INTO "reports" VALUES(58,1,10,1,'d3d6ccee70a3bd54',4,'cost',2,128.0,1798589887.533,0);
INSERT INTO "reports" VALUES(59,1,11,1,'a39276a6585c33c0',1,'score',1,5.23512,1798589887.844,0);
INSERT INTO "reports" VALUES(60,1,11,1,'a39276a6585c33c0',2,'cost',1,128.0,1798589887.844,0);
INSERT INTO "reports" VALUES(61,1,11,1,'a39276a6585c33c0',3,'score',2,6.98016,1798589887.856,0);
INSERT INTO "reports" VALUES(62,1,11,1,'a39276a6585c33c0',4,'cost',2,128.0,1798589887.856,0);
INSERT INTO "reports" VALUES(63,1,11,1,'a39276a6585c33c0',5,'score',3,7.85268,1798589887.876,0);
INSERT INTO "reports" VALUES(64,1,11,1,'a39276a6585c33c0',6,'cost',3,128.0,1798589887.876,0);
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
INSERT INTO "studies" VALUES(1,'auto','running','{"uid":"b99c3cc7f79046249f13c24b9aefaff1","name":"auto","spec":"{\"name\": \"auto\", \"command\": \"python train.py\", \"env\": {}, \"workdir\": \".\", \"parameters\": {\"lr\": {\"type\": \"float\", \"min\": 0.0001, \"max\": 0.1, \"log\": true, \"step\": null}, \"size\": {\"type\": \"int\", \"min\": 16, \"max\": 128, \"log\": false, \"step\": 16}, \"optimizer\": {\"type\": \"categorical\", \"choices\": [\"sgd\", \"adam\"]}}, \"points\": [], \"objective\": [{\"metric\": \"score\", \"goal\": \"maximize\", \"use\": \"last\"}], \"collect\": null, \"trials\": 22, \"parallel\": 1, \"seed\": 1, \"sampler\": {\"name\": \"auto\"}, \"pruner\": {\"name\": \"auto\", \"min_step\": 1, \"max_step\": 6, \"pause\": true}, \"resources\": {}, \"checkpoints\": {\"dir\": null}, \"max_failed_trials\": null, \"retries\": 0, \"stop_grace\": 10.0, \"trial_timeout\": null, \"stall_timeout\": null, \"study_timeout\": null, \"max_log_size\": 1073741824, \"max_spool_size\": 1073741824, \"backend\": \"local\"}","dir":"/tmp/project","create_time":1798589883.9170651,"open_time":1798589883.9170651,"state":"running","reason":null,"end_time":null,"source":{"file":"/tmp/project/auto.yaml","overrides":{"name":null,"backend":null,"trials":null,"settings":[],"command":[],"typed_in":"/tmp/project","parallel":null,"collect":[],"job_dir":null,"parameters":[],"repeats":[],"maximize":[],"minimize":[],"pruner":null,"gpus":null},"names_itself":true},"served":false,"parallel":1,"pinned":{},"min_step":null,"max_step":6,"restart_costs":[9.867,9.33,15.75,23.999,13.81,8.611],"search_state":{"forecast_fit":[-0.05890649174352408,0.6840535901608988,-1.5589220780094666,-2.4545277398570757,-0.11442262377088341,-1.0017548300778056,-2.1248941347087436,1.8324899075859673,1.0418858632491814,1.8214076661196186]}}',99,1,NULL,1.79858988790801572806e+09,'127.0.0.1:41379');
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
INSERT INTO "trials" VALUES(1,0,'paused',4.717543,6,'{"number":0,"point":0,"params":{"lr":0.0027468070539179517,"size":96,"optimizer":"sgd"},"checkpoint_dir":"/tmp/project/.hpt/studies/auto-b99c3cc7/trial-0/checkpoints","state":"paused","reason":{"code":"paused","message":"score was 4.71754 at step 1, which has not earned it more training so far.","log_tail":""},"summary":{"value":4.717543,"last_step":1,"best_step":1,"steps_run":1,"metrics":{"score":4.717543,"cost":96.0},"others":[]},"failures":0,"end_time":null,"repeat":0,"spared":false,"discarded":false}');
INSERT INTO "trials" VALUES(1,1,'succeeded',8.708064,68,'{"number":1,"point":1,"params":{"lr":0.029128544861727973,"size":112,"optimizer":"adam"},"checkpoint_dir":"/tmp/project/.hpt/studies/auto-b99c3cc7/trial-1/checkpoints","state":"succeeded","reason":null,"summary":{"value":8.708064,"last_step":6,"best_step":6,"steps_run":6,"metrics":{"score":8.708064,"cost":112.0},"others":[]},"failures":0,"end_time":1798589886.4922152,"repeat":0,"spared":false,"discarded":false}');
INSERT INTO "trials" VALUES(1,2,'paused',6.529721,46,'{"number":2,"point":2,"params":{"lr":0.0052049875201880536,"size":48,"optimizer":"adam"},"checkpoint_dir":"/tmp/project/.hpt/studies/auto-b99c3cc7/trial-2/checkpoints","state":"paused","reason":{"code":"paused","message":"score was 6.52972 at step 2, which has not earned it more training so far.","log_tail":""},"summary":{"value":6.529721,"last_step":2,"best_step":2,"steps_run":2,"metrics":{"score":6.529721,"cost":48.0},"others":[]},"failures":0,"end_time":null,"repeat":0,"spared":false,"discarded":false}');
INSERT INTO "trials" VALUES(1,3,'paused',4.685602,21,'{"number":3,"point":3,"params":{"lr":0.011524420756195359,"size":48,"optimizer":"sgd"},"checkpoint_dir":"/tmp/project/.hpt/studies/auto-b99c3cc7/trial-3/checkpoints","state":"paused","reason":{"code":"paused","message":"score was 4.6856 at step 1, which has not earned it more training so far.","log_tail":""},"summary":{"value":4.685602,"last_step":1,"best_step":1,"steps_run":1,"metrics":{"score":4.685602,"cost":48.0},"others":[]},"failures":0,"end_time":null,"repeat":0,"spared":false,"discarded":false}');
INSERT INTO "trials" VALUES(1,4,'paused',4.270415,26,'{"number":4,"point":4,"params":{"lr":0.0005512666563033542,"size":80,"optimizer":"adam"},"checkpoint_dir":"/tmp/project/.hpt/studies/auto-b99c3cc7/trial-4/checkpoints","state":"paused","reason":{"code":"paused","message":"score was 4.27041 at step 1, which has not earned it more training so far.","log_tail":""},"summary":{"value":4.270415,"last_step":1,"best_step":1,"steps_run":1,"metrics":{"score":4.270415,"cost":80.0},"others":[]},"failures":0,"end_time":null,"repeat":0,"spared":false,"discarded":false}');
INSERT INTO "trials" VALUES(1,5,'paused',4.401332,31,'{"number":5,"point":5,"params":{"lr":0.0012392881623802161,"size":80,"optimizer":"sgd"},"checkpoint_dir":"/tmp/project/.hpt/studies/auto-b99c3cc7/trial-5/checkpoints","state":"paused","reason":{"code":"paused","message":"score was 4.40133 at step 1, which has not earned it more training so far.","log_tail":""},"summary":{"value":4.401332,"last_step":1,"best_step":1,"steps_run":1,"metrics":{"score":4.401332,"cost":80.0},"others":[]},"failures":0,"end_time":null,"repeat":0,"spared":false,"discarded":false}');
INSERT INTO "trials" VALUES(1,6,'paused',4.179909,36,'{"number":6,"point":6,"params":{"lr":0.0006621253871909476,"size":32,"optimizer":"adam"},"checkpoint_dir":"/tmp/project/.hpt/studies/auto-b99c3cc7/trial-6/checkpoints","state":"paused","reason":{"code":"paused","message":"score was 4.17991 at step 1, which has not earned it more training so far.","log_tail":""},"summary":{"value":4.179909,"last_step":1,"best_step":1,"steps_run":1,"metrics":{"score":4.179909,"cost":32.0},"others":[]},"failures":0,"end_time":null,"repeat":0,"spared":false,"discarded":false}');
INSERT INTO "trials" VALUES(1,7,'succeeded',7.465532,62,'{"number":7,"point":7,"params":{"lr":0.0905039513007411,"size":16,"optimizer":"adam"},"checkpoint_dir":"/tmp/project/.hpt/studies/auto-b99c3cc7/trial-7/checkpoints","state":"succeeded","reason":null,"summary":{"value":7.465532,"last_step":6,"best_step":6,"steps_run":6,"metrics":{"score":7.465532,"cost":16.0},"others":[]},"failures":0,"end_time":1798589886.1658168,"repeat":0,"spared":false,"discarded":false}');
INSERT INTO "trials" VALUES(1,8,'paused',5.800204,74,'{"number":8,"point":8,"params":{"lr":0.09153987409126461,"size":80,"optimizer":"sgd"},"checkpoint_dir":"/tmp/project/.hpt/studies/auto-b99c3cc7/trial-8/checkpoints","state":"paused","reason":{"code":"paused","message":"score was 5.8002 at step 2, which has not earned it more training so far.","log_tail":""},"summary":{"value":5.800204,"last_step":2,"best_step":2,"steps_run":2,"metrics":{"score":5.800204,"cost":80.0},"others":[]},"failures":0,"end_time":null,"repeat":0,"spared":false,"discarded":false}');
INSERT INTO "trials" VALUES(1,9,'succeeded',8.941996,84,'{"number":9,"point":9,"params":{"lr":0.00549367182892874,"size":128,"optimizer":"adam"},"checkpoint_dir":"/tmp/project/.hpt/studies/auto-b99c3cc7/trial-9/checkpoints","state":"succeeded","reason":null,"summary":{"value":8.941996,"last_step":6,"best_step":6,"steps_run":6,"metrics":{"score":8.941996,"cost":128.0},"others":[]},"failures":0,"end_time":1798589887.2503068,"repeat":0,"spared":false,"discarded":false}');
INSERT INTO "trials" VALUES(1,10,'paused',6.513272,90,'{"number":10,"point":10,"params":{"lr":0.0033137615782734197,"size":128,"optimizer":"sgd"},"checkpoint_dir":"/tmp/project/.hpt/studies/auto-b99c3cc7/trial-10/checkpoints","state":"paused","reason":{"code":"paused","message":"score was 6.51327 at step 2, which has not earned it more training so far.","log_tail":""},"summary":{"value":6.513272,"last_step":2,"best_step":2,"steps_run":2,"metrics":{"score":6.513272,"cost":128.0},"others":[]},"failures":0,"end_time":null,"repeat":0,"spared":false,"discarded":false}');
INSERT INTO "trials" VALUES(1,11,'pending',7.85268,98,'{"number":11,"point":11,"params":{"lr":0.014876868466504945,"size":128,"optimizer":"adam"},"checkpoint_dir":"/tmp/project/.hpt/studies/auto-b99c3cc7/trial-11/checkpoints","state":"pending","reason":{"code":"interrupted","message":"The study was interrupted.","log_tail":""},"summary":{"value":7.85268,"last_step":3,"best_step":3,"steps_run":3,"metrics":{"score":7.85268,"cost":128.0},"others":[]},"failures":0,"end_time":null,"repeat":0,"spared":false,"discarded":false}');
CREATE INDEX reports_by_step ON reports (study_id, trial, attempt, name, step);
CREATE UNIQUE INDEX reports_once ON reports (study_id, trial, attempt, writer, sequence);
CREATE INDEX events_by_revision ON events (study_id, revision);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('studies',1);
COMMIT;
