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
INSERT INTO "attempts" VALUES(1,0,1,'{"trial":0,"number":1,"job":"shared-13e22194-0-1","backend":"local","launch":{"argv":["python","train.py"],"display":"python train.py","env":{},"workdir":"/tmp/project"},"placement":{"port":24156,"devices":["0"],"share":0.5},"code":{"commit":"","digest":"3295fa8b9c5c17df","upload":""},"create_time":1798724251.3296928,"state":"ended","stop":null,"notes":{"params":["*"],"trial":[]},"place":"GPU 0","start_time":1798724251.3554053,"end_time":1798724253.4139483,"exit_code":1,"reason":{"code":"out_of_memory","message":"It ran out of GPU memory on a card that it shared, so it now gets one to itself. It exited with code 1: RuntimeError: CUDA out of memory. Tried to allocate 20.00 MiB.","log_tail":"Traceback (most recent call last):\n  File \"/tmp/project/train.py\", line 7, in <module>\n    raise RuntimeError(\"CUDA out of memory. Tried to allocate 20.00 MiB.\")\nRuntimeError: CUDA out of memory. Tried to allocate 20.00 MiB."},"lost_reports":0,"waited":0.0,"wait_time":null,"template":{"command":["python","train.py"],"env":{},"workdir":"/tmp/project","config":""},"gpu":{"peak_memory":2505397589,"card_memory":25769803776,"utilization":14.0,"samples":8,"partial":false},"crowded_out":true}');
INSERT INTO "attempts" VALUES(1,1,1,'{"trial":1,"number":1,"job":"shared-13e22194-1-1","backend":"local","launch":{"argv":["python","train.py"],"display":"python train.py","env":{},"workdir":"/tmp/project"},"placement":{"port":20815,"devices":["0"],"share":0.5},"code":{"commit":"","digest":"3295fa8b9c5c17df","upload":""},"create_time":1798724251.3382988,"state":"ended","stop":null,"notes":{"params":["*"],"trial":[]},"place":"GPU 0","start_time":1798724251.3728602,"end_time":1798724253.42384,"exit_code":0,"reason":null,"lost_reports":0,"waited":0.0,"wait_time":null,"template":{"command":["python","train.py"],"env":{},"workdir":"/tmp/project","config":""},"gpu":{"peak_memory":2863311530,"card_memory":25769803776,"utilization":14.0,"samples":8,"partial":false},"crowded_out":false}');
INSERT INTO "attempts" VALUES(1,0,2,'{"trial":0,"number":2,"job":"shared-13e22194-0-2","backend":"local","launch":{"argv":["python","train.py"],"display":"python train.py","env":{},"workdir":"/tmp/project"},"placement":{"port":24568,"devices":["0"],"share":1.0},"code":{"commit":"","digest":"3295fa8b9c5c17df","upload":""},"create_time":1798724253.4491796,"state":"ended","stop":null,"notes":{"params":["*"],"trial":[]},"place":"GPU 0","start_time":1798724253.4734633,"end_time":1798724255.526203,"exit_code":0,"reason":null,"lost_reports":0,"waited":0.0,"wait_time":null,"template":{"command":["python","train.py"],"env":{},"workdir":"/tmp/project","config":""},"gpu":{"peak_memory":2505397589,"card_memory":25769803776,"utilization":14.0,"samples":8,"partial":false},"crowded_out":false}');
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
INSERT INTO "events" VALUES(1,1,7,1.79872425154657030106e+09,'info','Trial 0 started on GPU 0: x=1',NULL);
INSERT INTO "events" VALUES(2,1,8,1.79872425154836535453e+09,'info','Trial 1 started on GPU 0: x=2',NULL);
INSERT INTO "events" VALUES(3,1,13,1.79872425341943764686e+09,'notice','Trial 0 will run again: It ran out of GPU memory on a card that it shared, so it now gets one to itself. It exited with code 1: RuntimeError: CUDA out of memory. Tried to allocate 20.00 MiB.',NULL);
INSERT INTO "events" VALUES(4,1,14,1.79872425342236661911e+09,'notice','Trial 0 waits: It needs 1 GPU to itself. GPU 0 is held by root''s study shared (trial 1).',NULL);
INSERT INTO "events" VALUES(5,1,17,1.79872425342825508114e+09,'info','Trial 1 succeeded: score=2.0',NULL);
INSERT INTO "events" VALUES(6,1,20,1.7987242535534763336e+09,'info','Trial 0 started again (attempt 2) on GPU 0: x=1',NULL);
INSERT INTO "events" VALUES(7,1,24,1.79872425553149390222e+09,'info','Trial 0 succeeded: score=1.0',NULL);
CREATE TABLE points (
	study_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (study_id, number), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "points" VALUES(1,0,'{"number":0,"params":{"x":1},"search_state":{}}');
INSERT INTO "points" VALUES(1,1,'{"number":1,"params":{"x":2},"search_state":{}}');
CREATE TABLE priors (
	study_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (study_id, number), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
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
INSERT INTO "reports" VALUES(1,1,1,1,'51b666576fccac50',1,'score',1,2.0,1798724253.411,0);
INSERT INTO "reports" VALUES(2,1,0,2,'d4632884c8e92684',1,'score',1,1.0,1798724255.513,0);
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
INSERT INTO "studies" VALUES(1,'shared','succeeded','{"uid":"13e22194fe7246a5a8960cb2b46ee474","name":"shared","spec":"{\"name\": \"shared\", \"command\": [\"python\", \"train.py\"], \"env\": {}, \"workdir\": \"/tmp/project\", \"parameters\": {\"x\": {\"type\": \"categorical\", \"choices\": [1, 2]}}, \"points\": [], \"objective\": [{\"metric\": \"score\", \"goal\": \"maximize\", \"use\": \"last\"}], \"collect\": null, \"trials\": 2, \"parallel\": null, \"seed\": null, \"sampler\": {\"name\": \"grid\"}, \"pruner\": null, \"resources\": {\"gpus\": 0.5}, \"checkpoints\": {\"dir\": null}, \"max_failed_trials\": null, \"retries\": 0, \"stop_grace\": 10.0, \"trial_timeout\": null, \"stall_timeout\": null, \"study_timeout\": null, \"max_log_size\": 1073741824, \"max_spool_size\": 1073741824, \"backend\": \"local\", \"local\": {\"devices\": [\"0\"], \"take_turns\": false}}","dir":"/tmp/project","create_time":1798724251.2672853,"open_time":1798724251.2672853,"state":"succeeded","reason":{"code":"completed","message":"It ran 2 trials.","log_tail":""},"end_time":1798724255.5314336,"source":{"file":"","overrides":{"name":"shared","backend":null,"trials":null,"settings":["local.devices=[0]","local.take_turns=false"],"command":["python","train.py"],"typed_in":"/tmp/project","parallel":null,"collect":[],"job_dir":null,"parameters":["x=1,2"],"repeats":[],"maximize":["score"],"minimize":[],"pruner":null,"gpus":0.5},"names_itself":true},"served":false,"parallel":2,"pinned":{},"min_step":null,"max_step":1,"restart_costs":[],"search_state":{},"reference":null,"home":"/tmp/project/.hpt","fork":"","ran":null,"run_time":0.0,"ran_before_open":null,"uploads":[],"former_sites":[],"lineage":{"version":1,"earlier_points":0,"outside_points":0,"listed_from":0,"least_points":0},"latest_trial":0,"settled":[]}',25,1,NULL,1.7987242555342011452e+09,'127.0.0.1:42375');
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
INSERT INTO "trials" VALUES(1,0,'succeeded',1.0,24,'{"number":0,"point":0,"params":{"x":1},"checkpoint_dir":"/tmp/project/.hpt/studies/shared-13e22194/trial-0/checkpoints","state":"succeeded","reason":null,"summary":{"value":1.0,"last_step":1,"best_step":1,"steps_run":1,"metrics":{"score":1.0},"others":[],"first_step":1,"score_step":1,"best_step_value":1.0},"failures":0,"end_time":1798724255.5314336,"repeat":0,"spared":false,"discarded":false,"waits":false,"borrowed":false,"former_dir":"","is_scaled":false,"scale":null,"probes":false,"folder_lasts":true,"excluded":false,"first_attempt":1}');
INSERT INTO "trials" VALUES(1,1,'succeeded',2.0,17,'{"number":1,"point":1,"params":{"x":2},"checkpoint_dir":"/tmp/project/.hpt/studies/shared-13e22194/trial-1/checkpoints","state":"succeeded","reason":null,"summary":{"value":2.0,"last_step":1,"best_step":1,"steps_run":1,"metrics":{"score":2.0},"others":[],"first_step":1,"score_step":1,"best_step_value":2.0},"failures":0,"end_time":1798724253.4281971,"repeat":0,"spared":false,"discarded":false,"waits":false,"borrowed":false,"former_dir":"","is_scaled":false,"scale":null,"probes":false,"folder_lasts":true,"excluded":false,"first_attempt":1}');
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
CREATE UNIQUE INDEX reports_once ON reports (study_id, trial, attempt, writer, sequence);
CREATE INDEX reports_by_step ON reports (study_id, trial, attempt, name, step);
CREATE INDEX events_by_revision ON events (study_id, revision);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('studies',1);
COMMIT;
