BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE attempts (
	trial INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	record TEXT NOT NULL, 
	study_id INTEGER NOT NULL, 
	PRIMARY KEY (study_id, trial, number), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "attempts" VALUES(0,1,'{"trial":0,"number":1,"job":"old-f275711a-0-1","backend":"local","launch":{"argv":["python","-c","import hpt\nparams, trial = hpt.params(), hpt.trial()\nfor step in (1, 2, 3):\n    hpt.report_metrics({\"score\": params[\"lr\"] * step, \"odd\": float(\"nan\")}, step)\n    assert trial.number != 1, \"broken\"\n    assert (trial.number, trial.attempt) != (2, 1), \"only at first\"\n"],"display":"python -c ''import hpt\nparams, trial = hpt.params(), hpt.trial()\nfor step in (1, 2, 3):\n    hpt.report_metrics({\"score\": params[\"lr\"] * step, \"odd\": float(\"nan\")}, step)\n    assert trial.number != 1, \"broken\"\n    assert (trial.number, trial.attempt) != (2, 1), \"only at first\"\n''","env":{},"workdir":"/tmp/project"},"placement":{"port":27482,"devices":[],"share":1.0},"code":{"commit":"","digest":"e3b0c44298fc1c14"},"create_time":1798198859.9265394,"state":"ended","stop":null,"notes":{"params":["*"],"cooperates":[]},"place":"","start_time":1798198859.9788613,"end_time":1798198860.0877256,"exit_code":0,"reason":null,"lost_reports":0,"waited":0.0,"wait_time":null}',1);
INSERT INTO "attempts" VALUES(1,1,'{"trial":1,"number":1,"job":"old-f275711a-1-1","backend":"local","launch":{"argv":["python","-c","import hpt\nparams, trial = hpt.params(), hpt.trial()\nfor step in (1, 2, 3):\n    hpt.report_metrics({\"score\": params[\"lr\"] * step, \"odd\": float(\"nan\")}, step)\n    assert trial.number != 1, \"broken\"\n    assert (trial.number, trial.attempt) != (2, 1), \"only at first\"\n"],"display":"python -c ''import hpt\nparams, trial = hpt.params(), hpt.trial()\nfor step in (1, 2, 3):\n    hpt.report_metrics({\"score\": params[\"lr\"] * step, \"odd\": float(\"nan\")}, step)\n    assert trial.number != 1, \"broken\"\n    assert (trial.number, trial.attempt) != (2, 1), \"only at first\"\n''","env":{},"workdir":"/tmp/project"},"placement":{"port":31506,"devices":[],"share":1.0},"code":{"commit":"","digest":"e3b0c44298fc1c14"},"create_time":1798198860.1129613,"state":"ended","stop":null,"notes":{"params":["*"],"cooperates":[]},"place":"","start_time":1798198860.1581616,"end_time":1798198860.276535,"exit_code":1,"reason":{"code":"exit_code","message":"It exited with code 1: AssertionError: broken","log_tail":"Traceback (most recent call last):\n  File \"<string>\", line 5, in <module>\nAssertionError: broken"},"lost_reports":0,"waited":0.0,"wait_time":null}',1);
INSERT INTO "attempts" VALUES(1,2,'{"trial":1,"number":2,"job":"old-f275711a-1-2","backend":"local","launch":{"argv":["python","-c","import hpt\nparams, trial = hpt.params(), hpt.trial()\nfor step in (1, 2, 3):\n    hpt.report_metrics({\"score\": params[\"lr\"] * step, \"odd\": float(\"nan\")}, step)\n    assert trial.number != 1, \"broken\"\n    assert (trial.number, trial.attempt) != (2, 1), \"only at first\"\n"],"display":"python -c ''import hpt\nparams, trial = hpt.params(), hpt.trial()\nfor step in (1, 2, 3):\n    hpt.report_metrics({\"score\": params[\"lr\"] * step, \"odd\": float(\"nan\")}, step)\n    assert trial.number != 1, \"broken\"\n    assert (trial.number, trial.attempt) != (2, 1), \"only at first\"\n''","env":{},"workdir":"/tmp/project"},"placement":{"port":24255,"devices":[],"share":1.0},"code":{"commit":"","digest":"e3b0c44298fc1c14"},"create_time":1798198860.3060849,"state":"ended","stop":null,"notes":{"params":["*"],"cooperates":[]},"place":"","start_time":1798198860.3524394,"end_time":1798198860.4558806,"exit_code":1,"reason":{"code":"exit_code","message":"It exited with code 1: AssertionError: broken","log_tail":"Traceback (most recent call last):\n  File \"<string>\", line 5, in <module>\nAssertionError: broken"},"lost_reports":0,"waited":0.0,"wait_time":null}',1);
INSERT INTO "attempts" VALUES(2,1,'{"trial":2,"number":1,"job":"old-f275711a-2-1","backend":"local","launch":{"argv":["python","-c","import hpt\nparams, trial = hpt.params(), hpt.trial()\nfor step in (1, 2, 3):\n    hpt.report_metrics({\"score\": params[\"lr\"] * step, \"odd\": float(\"nan\")}, step)\n    assert trial.number != 1, \"broken\"\n    assert (trial.number, trial.attempt) != (2, 1), \"only at first\"\n"],"display":"python -c ''import hpt\nparams, trial = hpt.params(), hpt.trial()\nfor step in (1, 2, 3):\n    hpt.report_metrics({\"score\": params[\"lr\"] * step, \"odd\": float(\"nan\")}, step)\n    assert trial.number != 1, \"broken\"\n    assert (trial.number, trial.attempt) != (2, 1), \"only at first\"\n''","env":{},"workdir":"/tmp/project"},"placement":{"port":23962,"devices":[],"share":1.0},"code":{"commit":"","digest":"e3b0c44298fc1c14"},"create_time":1798198860.4861135,"state":"ended","stop":null,"notes":{"params":["*"],"cooperates":[]},"place":"","start_time":1798198860.5299878,"end_time":1798198860.644877,"exit_code":1,"reason":{"code":"exit_code","message":"It exited with code 1: AssertionError: only at first","log_tail":"Traceback (most recent call last):\n  File \"<string>\", line 6, in <module>\nAssertionError: only at first"},"lost_reports":0,"waited":0.0,"wait_time":null}',1);
INSERT INTO "attempts" VALUES(2,2,'{"trial":2,"number":2,"job":"old-f275711a-2-2","backend":"local","launch":{"argv":["python","-c","import hpt\nparams, trial = hpt.params(), hpt.trial()\nfor step in (1, 2, 3):\n    hpt.report_metrics({\"score\": params[\"lr\"] * step, \"odd\": float(\"nan\")}, step)\n    assert trial.number != 1, \"broken\"\n    assert (trial.number, trial.attempt) != (2, 1), \"only at first\"\n"],"display":"python -c ''import hpt\nparams, trial = hpt.params(), hpt.trial()\nfor step in (1, 2, 3):\n    hpt.report_metrics({\"score\": params[\"lr\"] * step, \"odd\": float(\"nan\")}, step)\n    assert trial.number != 1, \"broken\"\n    assert (trial.number, trial.attempt) != (2, 1), \"only at first\"\n''","env":{},"workdir":"/tmp/project"},"placement":{"port":20723,"devices":[],"share":1.0},"code":{"commit":"","digest":"e3b0c44298fc1c14"},"create_time":1798198860.6673973,"state":"ended","stop":null,"notes":{"params":["*"],"cooperates":[]},"place":"","start_time":1798198860.712766,"end_time":1798198860.8245525,"exit_code":0,"reason":null,"lost_reports":0,"waited":0.0,"wait_time":null}',1);
INSERT INTO "attempts" VALUES(3,1,'{"trial":3,"number":1,"job":"old-f275711a-3-1","backend":"local","launch":{"argv":["python","-c","import hpt\nparams, trial = hpt.params(), hpt.trial()\nfor step in (1, 2, 3):\n    hpt.report_metrics({\"score\": params[\"lr\"] * step, \"odd\": float(\"nan\")}, step)\n    assert trial.number != 1, \"broken\"\n    assert (trial.number, trial.attempt) != (2, 1), \"only at first\"\n"],"display":"python -c ''import hpt\nparams, trial = hpt.params(), hpt.trial()\nfor step in (1, 2, 3):\n    hpt.report_metrics({\"score\": params[\"lr\"] * step, \"odd\": float(\"nan\")}, step)\n    assert trial.number != 1, \"broken\"\n    assert (trial.number, trial.attempt) != (2, 1), \"only at first\"\n''","env":{},"workdir":"/tmp/project"},"placement":{"port":20491,"devices":[],"share":1.0},"code":{"commit":"","digest":"e3b0c44298fc1c14"},"create_time":1798198860.8550155,"state":"ended","stop":{"outcome":"pruned","reason":{"code":"pruned","message":"score was 0.000123882 at step 1, not among the best 1 in 3 so far.","log_tail":""},"time":1798198861.0199018,"step":1},"notes":{"params":["*"],"cooperates":[]},"place":"","start_time":1798198860.8996582,"end_time":1798198861.0095963,"exit_code":0,"reason":{"code":"pruned","message":"score was 0.000123882 at step 1, not among the best 1 in 3 so far.","log_tail":""},"lost_reports":0,"waited":0.0,"wait_time":null}',1);
INSERT INTO "attempts" VALUES(4,1,'{"trial":4,"number":1,"job":"old-f275711a-4-1","backend":"local","launch":{"argv":["python","-c","import hpt\nparams, trial = hpt.params(), hpt.trial()\nfor step in (1, 2, 3):\n    hpt.report_metrics({\"score\": params[\"lr\"] * step, \"odd\": float(\"nan\")}, step)\n    assert trial.number != 1, \"broken\"\n    assert (trial.number, trial.attempt) != (2, 1), \"only at first\"\n"],"display":"python -c ''import hpt\nparams, trial = hpt.params(), hpt.trial()\nfor step in (1, 2, 3):\n    hpt.report_metrics({\"score\": params[\"lr\"] * step, \"odd\": float(\"nan\")}, step)\n    assert trial.number != 1, \"broken\"\n    assert (trial.number, trial.attempt) != (2, 1), \"only at first\"\n''","env":{},"workdir":"/tmp/project"},"placement":{"port":22891,"devices":[],"share":1.0},"code":{"commit":"","digest":"e3b0c44298fc1c14"},"create_time":1798198861.0405686,"state":"ended","stop":{"outcome":"pruned","reason":{"code":"pruned","message":"score was 0.00566673 at step 1, not among the best 1 in 3 so far.","log_tail":""},"time":1798198861.2157228,"step":1},"notes":{"params":["*"],"cooperates":[]},"place":"","start_time":1798198861.0939128,"end_time":1798198861.2044675,"exit_code":0,"reason":{"code":"pruned","message":"score was 0.00566673 at step 1, not among the best 1 in 3 so far.","log_tail":""},"lost_reports":0,"waited":0.0,"wait_time":null}',1);
CREATE TABLE events (
	id INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	time DOUBLE NOT NULL, 
	level TEXT NOT NULL, 
	message TEXT NOT NULL, 
	"key" TEXT, 
	study_id INTEGER NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "events" VALUES(1,4,1.79819886003901195526e+09,'info','Trial 0 started: lr=0.0001, size=32, optimizer=sgd, momentum=0.8388',NULL,1);
INSERT INTO "events" VALUES(2,6,1.79819886010011982914e+09,'info','Trial 0 succeeded: score=0.0003',NULL,1);
INSERT INTO "events" VALUES(3,9,1.79819886021913051608e+09,'info','Trial 1 started: lr=0.001, size=112, optimizer=adam',NULL,1);
INSERT INTO "events" VALUES(4,11,1.79819886029555368422e+09,'notice','Trial 1 will run again: It exited with code 1: AssertionError: broken',NULL,1);
INSERT INTO "events" VALUES(5,13,1.7981988604134707451e+09,'info','Trial 1 started again (attempt 2): lr=0.001, size=112, optimizer=adam',NULL,1);
INSERT INTO "events" VALUES(6,15,1.79819886047371459009e+09,'notice','Trial 1 failed: It exited with code 1: AssertionError: broken',NULL,1);
INSERT INTO "events" VALUES(7,18,1.79819886059272074701e+09,'info','Trial 2 started: lr=0.1, size=48, optimizer=sgd, momentum=0.08984',NULL,1);
INSERT INTO "events" VALUES(8,20,1.79819886065679287916e+09,'notice','Trial 2 will run again: It exited with code 1: AssertionError: only at first',NULL,1);
INSERT INTO "events" VALUES(9,22,1.79819886077386069302e+09,'info','Trial 2 started again (attempt 2): lr=0.1, size=48, optimizer=sgd, momentum=0.08984',NULL,1);
INSERT INTO "events" VALUES(10,24,1.79819886084128451346e+09,'info','Trial 2 succeeded: score=0.3',NULL,1);
INSERT INTO "events" VALUES(11,27,1.79819886096174120907e+09,'info','Trial 3 started: lr=0.0001239, size=16, optimizer=adam',NULL,1);
INSERT INTO "events" VALUES(12,29,1.79819886102652955056e+09,'info','Trial 3 was pruned: score was 0.000123882 at step 1, not among the best 1 in 3 so far.',NULL,1);
INSERT INTO "events" VALUES(13,32,1.7981988611542243958e+09,'info','Trial 4 started: lr=0.005667, size=80, optimizer=sgd, momentum=0.5935',NULL,1);
INSERT INTO "events" VALUES(14,34,1.7981988612291021347e+09,'info','Trial 4 was pruned: score was 0.00566673 at step 1, not among the best 1 in 3 so far.',NULL,1);
CREATE TABLE points (
	number INTEGER NOT NULL, 
	record TEXT NOT NULL, 
	study_id INTEGER NOT NULL, 
	PRIMARY KEY (study_id, number), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "points" VALUES(0,'{"number":0,"params":{"lr":0.0001,"size":32,"optimizer":"sgd","momentum":0.8388239230844113,"layers":[30,true]},"search_state":{"completed_rung_0":0.0001,"completed_rung_1":0.00030000000000000003}}',1);
INSERT INTO "points" VALUES(1,'{"number":1,"params":{"lr":0.001,"size":112,"optimizer":"adam","layers":[30,true]},"search_state":{"completed_rung_0":0.001}}',1);
INSERT INTO "points" VALUES(2,'{"number":2,"params":{"lr":0.1,"size":48,"optimizer":"sgd","momentum":0.08984280346526961,"layers":[30,true]},"search_state":{"completed_rung_0":0.1}}',1);
INSERT INTO "points" VALUES(3,'{"number":3,"params":{"lr":0.0001238817844196993,"size":16,"optimizer":"adam","layers":[30,true]},"search_state":{"completed_rung_0":0.0001238817844196993}}',1);
INSERT INTO "points" VALUES(4,'{"number":4,"params":{"lr":0.005666726019563805,"size":80,"optimizer":"sgd","momentum":0.5935380729071968,"layers":[30,true]},"search_state":{"completed_rung_0":0.005666726019563805}}',1);
CREATE TABLE reports (
	id INTEGER NOT NULL, 
	trial INTEGER NOT NULL, 
	attempt INTEGER NOT NULL, 
	writer TEXT NOT NULL, 
	sequence BIGINT NOT NULL, 
	name TEXT NOT NULL, 
	step BIGINT NOT NULL, 
	value DOUBLE, 
	time DOUBLE NOT NULL, 
	hidden BOOLEAN NOT NULL, 
	study_id INTEGER NOT NULL, 
	PRIMARY KEY (id), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "reports" VALUES(1,0,1,'5ce2a47f06e87d6b',1,'score',1,0.0001,1798198860.071,0,1);
INSERT INTO "reports" VALUES(2,0,1,'5ce2a47f06e87d6b',2,'odd',1,NULL,1798198860.071,0,1);
INSERT INTO "reports" VALUES(3,0,1,'5ce2a47f06e87d6b',3,'score',2,0.0002,1798198860.071,0,1);
INSERT INTO "reports" VALUES(4,0,1,'5ce2a47f06e87d6b',4,'odd',2,NULL,1798198860.071,0,1);
INSERT INTO "reports" VALUES(5,0,1,'5ce2a47f06e87d6b',5,'score',3,3.00000000000000027929e-04,1798198860.071,0,1);
INSERT INTO "reports" VALUES(6,0,1,'5ce2a47f06e87d6b',6,'odd',3,NULL,1798198860.071,0,1);
INSERT INTO "reports" VALUES(7,1,1,'fa17ac492ec8e9ed',1,'score',1,0.001,1798198860.257,0,1);
INSERT INTO "reports" VALUES(8,1,1,'fa17ac492ec8e9ed',2,'odd',1,NULL,1798198860.257,0,1);
INSERT INTO "reports" VALUES(9,1,2,'cfc3493cd00bdc77',1,'score',1,0.001,1798198860.437,0,1);
INSERT INTO "reports" VALUES(10,1,2,'cfc3493cd00bdc77',2,'odd',1,NULL,1798198860.437,0,1);
INSERT INTO "reports" VALUES(11,2,1,'f803c7abc0cf7ee6',1,'score',1,0.1,1798198860.625,0,1);
INSERT INTO "reports" VALUES(12,2,1,'f803c7abc0cf7ee6',2,'odd',1,NULL,1798198860.625,0,1);
INSERT INTO "reports" VALUES(13,2,2,'82cf8ab2b9c1125d',1,'score',1,0.1,1798198860.803,0,1);
INSERT INTO "reports" VALUES(14,2,2,'82cf8ab2b9c1125d',2,'odd',1,NULL,1798198860.803,0,1);
INSERT INTO "reports" VALUES(15,2,2,'82cf8ab2b9c1125d',3,'score',2,0.2,1798198860.804,0,1);
INSERT INTO "reports" VALUES(16,2,2,'82cf8ab2b9c1125d',4,'odd',2,NULL,1798198860.804,0,1);
INSERT INTO "reports" VALUES(17,2,2,'82cf8ab2b9c1125d',5,'score',3,3.00000000000000044408e-01,1798198860.804,0,1);
INSERT INTO "reports" VALUES(18,2,2,'82cf8ab2b9c1125d',6,'odd',3,NULL,1798198860.804,0,1);
INSERT INTO "reports" VALUES(19,3,1,'1e7f5b46259c6e4d',1,'score',1,1.23881784419699309375e-04,1798198860.988,0,1);
INSERT INTO "reports" VALUES(20,3,1,'1e7f5b46259c6e4d',2,'odd',1,NULL,1798198860.988,0,1);
INSERT INTO "reports" VALUES(21,3,1,'1e7f5b46259c6e4d',3,'score',2,2.47763568839398618751e-04,1798198860.988,1,1);
INSERT INTO "reports" VALUES(22,3,1,'1e7f5b46259c6e4d',4,'odd',2,NULL,1798198860.988,1,1);
INSERT INTO "reports" VALUES(23,3,1,'1e7f5b46259c6e4d',5,'score',3,3.71645353259097955232e-04,1798198860.988,1,1);
INSERT INTO "reports" VALUES(24,3,1,'1e7f5b46259c6e4d',6,'odd',3,NULL,1798198860.988,1,1);
INSERT INTO "reports" VALUES(25,4,1,'90fad3867681810d',1,'score',1,5.66672601956380497106e-03,1798198861.185,0,1);
INSERT INTO "reports" VALUES(26,4,1,'90fad3867681810d',2,'odd',1,NULL,1798198861.185,0,1);
INSERT INTO "reports" VALUES(27,4,1,'90fad3867681810d',3,'score',2,1.13334520391276099421e-02,1798198861.186,1,1);
INSERT INTO "reports" VALUES(28,4,1,'90fad3867681810d',4,'odd',2,NULL,1798198861.186,1,1);
INSERT INTO "reports" VALUES(29,4,1,'90fad3867681810d',5,'score',3,1.70001780586914140458e-02,1798198861.186,1,1);
INSERT INTO "reports" VALUES(30,4,1,'90fad3867681810d',6,'odd',3,NULL,1798198861.186,1,1);
CREATE TABLE studies (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	name TEXT NOT NULL, 
	state TEXT NOT NULL, 
	record TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	epoch INTEGER NOT NULL, 
	owner_time DOUBLE NOT NULL, 
	address TEXT NOT NULL, 
	owner TEXT, 
	UNIQUE (name)
);
INSERT INTO "studies" VALUES(1,'old','succeeded','{"uid":"f275711aca4149d0868f6dc168332013","name":"old","spec":"{\"name\": \"old\", \"command\": [\"python\", \"-c\", \"import hpt\\nparams, trial = hpt.params(), hpt.trial()\\nfor step in (1, 2, 3):\\n    hpt.report_metrics({\\\"score\\\": params[\\\"lr\\\"] * step, \\\"odd\\\": float(\\\"nan\\\")}, step)\\n    assert trial.number != 1, \\\"broken\\\"\\n    assert (trial.number, trial.attempt) != (2, 1), \\\"only at first\\\"\\n\"], \"env\": {}, \"workdir\": \".\", \"parameters\": {\"lr\": {\"type\": \"float\", \"min\": 0.0001, \"max\": 0.1, \"log\": true, \"step\": null}, \"size\": {\"type\": \"int\", \"min\": 16, \"max\": 128, \"log\": false, \"step\": 16}, \"optimizer\": {\"type\": \"categorical\", \"choices\": [\"sgd\", \"adam\", null]}, \"momentum\": {\"type\": \"float\", \"min\": 0.0, \"max\": 0.99, \"log\": false, \"step\": null, \"when\": {\"optimizer\": [\"sgd\"]}}, \"layers\": {\"type\": \"constant\", \"value\": [30, true]}}, \"points\": [{\"lr\": 0.0001}, {\"lr\": 0.001}, {\"lr\": 0.1, \"optimizer\": \"sgd\"}], \"objective\": [{\"metric\": \"score\", \"goal\": \"maximize\", \"use\": \"best\"}], \"collect\": null, \"trials\": 5, \"parallel\": null, \"seed\": 1, \"sampler\": {\"name\": \"tpe\"}, \"pruner\": {\"name\": \"asha\", \"min_step\": null, \"max_step\": null, \"reduction_factor\": 3}, \"resources\": {}, \"checkpoints\": {\"dir\": null}, \"max_failed_trials\": null, \"retries\": 1, \"stop_grace\": 10.0, \"trial_timeout\": null, \"stall_timeout\": null, \"study_timeout\": null, \"max_log_size\": 1073741824, \"max_spool_size\": 1073741824, \"backend\": \"local\", \"kubernetes\": {\"resources\": {\"gpus\": 1, \"nodes\": 2}, \"image\": \"train:1\"}}","dir":"/tmp/project","create_time":1798198859.8427012,"open_time":1798198859.8427012,"state":"succeeded","reason":{"code":"completed","message":"It ran 5 trials.","log_tail":""},"end_time":1798198861.2290668,"source":{"file":"/tmp/project/study.yaml","overrides":{"name":null,"backend":null,"trials":null,"settings":[],"command":[],"typed_in":"/tmp/project","parallel":null,"collect":[],"job_dir":null},"names_itself":true},"served":false,"parallel":1,"pinned":{},"min_step":1,"max_step":3,"search_state":{}}',35,1,1.79819886123402714736e+09,'127.0.0.1:41627',NULL);
CREATE TABLE trials (
	number INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	value DOUBLE, 
	record TEXT NOT NULL, 
	study_id INTEGER NOT NULL, 
	PRIMARY KEY (study_id, number), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "trials" VALUES(0,'succeeded',6,3.00000000000000027929e-04,'{"number":0,"point":0,"params":{"lr":0.0001,"size":32,"optimizer":"sgd","momentum":0.8388239230844113,"layers":[30,true]},"checkpoint_dir":"/tmp/project/.hpt/studies/old-f275711a/trial-0/checkpoints","state":"succeeded","reason":null,"summary":{"value":0.00030000000000000003,"last_step":3,"best_step":3,"steps_run":3,"metrics":{"score":0.00030000000000000003,"odd":NaN}},"failures":0,"end_time":1798198860.1000688}',1);
INSERT INTO "trials" VALUES(1,'failed',15,0.001,'{"number":1,"point":1,"params":{"lr":0.001,"size":112,"optimizer":"adam","layers":[30,true]},"checkpoint_dir":"/tmp/project/.hpt/studies/old-f275711a/trial-1/checkpoints","state":"failed","reason":{"code":"exit_code","message":"It exited with code 1: AssertionError: broken","log_tail":"Traceback (most recent call last):\n  File \"<string>\", line 5, in <module>\nAssertionError: broken"},"summary":{"value":0.001,"last_step":1,"best_step":1,"steps_run":1,"metrics":{"score":0.001,"odd":NaN}},"failures":1,"end_time":1798198860.4736624}',1);
INSERT INTO "trials" VALUES(2,'succeeded',24,3.00000000000000044408e-01,'{"number":2,"point":2,"params":{"lr":0.1,"size":48,"optimizer":"sgd","momentum":0.08984280346526961,"layers":[30,true]},"checkpoint_dir":"/tmp/project/.hpt/studies/old-f275711a/trial-2/checkpoints","state":"succeeded","reason":null,"summary":{"value":0.30000000000000004,"last_step":3,"best_step":3,"steps_run":3,"metrics":{"score":0.30000000000000004,"odd":NaN}},"failures":1,"end_time":1798198860.8412368}',1);
INSERT INTO "trials" VALUES(3,'pruned',29,1.23881784419699309375e-04,'{"number":3,"point":3,"params":{"lr":0.0001238817844196993,"size":16,"optimizer":"adam","layers":[30,true]},"checkpoint_dir":"/tmp/project/.hpt/studies/old-f275711a/trial-3/checkpoints","state":"pruned","reason":{"code":"pruned","message":"score was 0.000123882 at step 1, not among the best 1 in 3 so far.","log_tail":""},"summary":{"value":0.0001238817844196993,"last_step":1,"best_step":1,"steps_run":3,"metrics":{"score":0.0001238817844196993,"odd":NaN}},"failures":0,"end_time":1798198861.0264776}',1);
INSERT INTO "trials" VALUES(4,'pruned',34,5.66672601956380497106e-03,'{"number":4,"point":4,"params":{"lr":0.005666726019563805,"size":80,"optimizer":"sgd","momentum":0.5935380729071968,"layers":[30,true]},"checkpoint_dir":"/tmp/project/.hpt/studies/old-f275711a/trial-4/checkpoints","state":"pruned","reason":{"code":"pruned","message":"score was 0.00566673 at step 1, not among the best 1 in 3 so far.","log_tail":""},"summary":{"value":0.005666726019563805,"last_step":1,"best_step":1,"steps_run":3,"metrics":{"score":0.005666726019563805,"odd":NaN}},"failures":0,"end_time":1798198861.2290668}',1);
CREATE UNIQUE INDEX reports_once ON reports (study_id, trial, attempt, writer, sequence);
CREATE INDEX reports_by_step ON reports (study_id, trial, attempt, name, step);
CREATE INDEX events_by_revision ON events (study_id, revision);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('studies',1);
COMMIT;
