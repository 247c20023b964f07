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
INSERT INTO "attempts" VALUES(1,0,1,'{"trial":0,"number":1,"job":"batches-8acfa82d-0-1","backend":"local","launch":{"argv":["/bin/sh","-c","python batches.py 32 /tmp/project/.hpt/studies/batches-8acfa82d/trial-0/checkpoints"],"display":"python batches.py 32 /tmp/project/.hpt/studies/batches-8acfa82d/trial-0/checkpoints","env":{},"workdir":"/tmp/project"},"placement":{"port":21431,"devices":[],"share":1.0},"code":{"commit":"","digest":"fd6f5b1ba84d239d"},"create_time":1798612159.4453995,"state":"ended","stop":{"outcome":"paused","reason":{"code":"paused","message":"score was 1.25 at step 30, which has not earned it more training so far.","log_tail":""},"time":1798612159.5229192,"step":30},"notes":{"cooperates":[]},"place":"","start_time":1798612159.4774652,"end_time":1798612159.5381458,"exit_code":0,"reason":{"code":"paused","message":"score was 1.25 at step 30, which has not earned it more training so far.","log_tail":""},"lost_reports":0,"waited":0.0,"wait_time":null,"template":{"command":"python batches.py {{size}} {{trial.checkpoint_dir}}","env":{},"workdir":"."}}');
INSERT INTO "attempts" VALUES(1,1,1,'{"trial":1,"number":1,"job":"batches-8acfa82d-1-1","backend":"local","launch":{"argv":["/bin/sh","-c","python batches.py 48 /tmp/project/.hpt/studies/batches-8acfa82d/trial-1/checkpoints"],"display":"python batches.py 48 /tmp/project/.hpt/studies/batches-8acfa82d/trial-1/checkpoints","env":{},"workdir":"/tmp/project"},"placement":{"port":26449,"devices":[],"share":1.0},"code":{"commit":"","digest":"fd6f5b1ba84d239d"},"create_time":1798612159.5438285,"state":"ended","stop":{"outcome":"paused","reason":{"code":"paused","message":"score was 1.16667 at step 20, which has not earned it more training so far.","log_tail":""},"time":1798612159.634366,"step":20},"notes":{"cooperates":[]},"place":"","start_time":1798612159.5768783,"end_time":1798612159.6541557,"exit_code":0,"reason":{"code":"paused","message":"score was 1.16667 at step 20, which has not earned it more training so far.","log_tail":""},"lost_reports":0,"waited":0.0,"wait_time":null,"template":{"command":"python batches.py {{size}} {{trial.checkpoint_dir}}","env":{},"workdir":"."}}');
INSERT INTO "attempts" VALUES(1,0,2,'{"trial":0,"number":2,"job":"batches-8acfa82d-0-2","backend":"local","launch":{"argv":["/bin/sh","-c","python batches.py 32 /tmp/project/.hpt/studies/batches-8acfa82d/trial-0/checkpoints"],"display":"python batches.py 32 /tmp/project/.hpt/studies/batches-8acfa82d/trial-0/checkpoints","env":{},"workdir":"/tmp/project"},"placement":{"port":24419,"devices":[],"share":1.0},"code":{"commit":"","digest":"fd6f5b1ba84d239d"},"create_time":1798612159.6622207,"state":"ended","stop":{"outcome":"paused","reason":{"code":"paused","message":"score was 2.25 at step 60, which has not earned it more training so far.","log_tail":""},"time":1798612159.7513137,"step":60},"notes":{"cooperates":[]},"place":"","start_time":1798612159.695718,"end_time":1798612159.7669787,"exit_code":0,"reason":{"code":"paused","message":"score was 2.25 at step 60, which has not earned it more training so far.","log_tail":""},"lost_reports":0,"waited":0.0,"wait_time":null,"template":{"command":"python batches.py {{size}} {{trial.checkpoint_dir}}","env":{},"workdir":"."}}');
INSERT INTO "attempts" VALUES(1,2,1,'{"trial":2,"number":1,"job":"batches-8acfa82d-2-1","backend":"local","launch":{"argv":["/bin/sh","-c","python batches.py 96 /tmp/project/.hpt/studies/batches-8acfa82d/trial-2/checkpoints"],"display":"python batches.py 96 /tmp/project/.hpt/studies/batches-8acfa82d/trial-2/checkpoints","env":{},"workdir":"/tmp/project"},"placement":{"port":22820,"devices":[],"share":1.0},"code":{"commit":"","digest":"fd6f5b1ba84d239d"},"create_time":1798612159.7737398,"state":"ended","stop":{"outcome":"paused","reason":{"code":"paused","message":"score was 1.08333 at step 10, which has not earned it more training so far.","log_tail":""},"time":1798612159.8524857,"step":10},"notes":{"cooperates":[]},"place":"","start_time":1798612159.809367,"end_time":1798612159.8690345,"exit_code":0,"reason":{"code":"paused","message":"score was 1.08333 at step 10, which has not earned it more training so far.","log_tail":""},"lost_reports":0,"waited":0.0,"wait_time":null,"template":{"command":"python batches.py {{size}} {{trial.checkpoint_dir}}","env":{},"workdir":"."}}');
INSERT INTO "attempts" VALUES(1,3,1,'{"trial":3,"number":1,"job":"batches-8acfa82d-3-1","backend":"local","launch":{"argv":["/bin/sh","-c","python batches.py 120 /tmp/project/.hpt/studies/batches-8acfa82d/trial-3/checkpoints"],"display":"python batches.py 120 /tmp/project/.hpt/studies/batches-8acfa82d/trial-3/checkpoints","env":{},"workdir":"/tmp/project"},"placement":{"port":28583,"devices":[],"share":1.0},"code":{"commit":"","digest":"fd6f5b1ba84d239d"},"create_time":1798612159.8757603,"state":"ended","stop":{"outcome":"paused","reason":{"code":"paused","message":"score was 1.06667 at step 8, which has not earned it more training so far.","log_tail":""},"time":1798612159.9622662,"step":8},"notes":{"cooperates":[]},"place":"","start_time":1798612159.9105227,"end_time":1798612159.9753993,"exit_code":0,"reason":{"code":"paused","message":"score was 1.06667 at step 8, which has not earned it more training so far.","log_tail":""},"lost_reports":0,"waited":0.0,"wait_time":null,"template":{"command":"python batches.py {{size}} {{trial.checkpoint_dir}}","env":{},"workdir":"."}}');
INSERT INTO "attempts" VALUES(1,1,2,'{"trial":1,"number":2,"job":"batches-8acfa82d-1-2","backend":"local","launch":{"argv":["/bin/sh","-c","python batches.py 48 /tmp/project/.hpt/studies/batches-8acfa82d/trial-1/checkpoints"],"display":"python batches.py 48 /tmp/project/.hpt/studies/batches-8acfa82d/trial-1/checkpoints","env":{},"workdir":"/tmp/project"},"placement":{"port":22625,"devices":[],"share":1.0},"code":{"commit":"","digest":"fd6f5b1ba84d239d"},"create_time":1798612159.9820867,"state":"ended","stop":{"outcome":"paused","reason":{"code":"paused","message":"score was 2.16667 at step 40, which has not earned it more training so far.","log_tail":""},"time":1798612160.0724876,"step":40},"notes":{"cooperates":[]},"place":"","start_time":1798612160.0174136,"end_time":1798612160.0846517,"exit_code":0,"reason":{"code":"paused","message":"score was 2.16667 at step 40, which has not earned it more training so far.","log_tail":""},"lost_reports":0,"waited":0.0,"wait_time":null,"template":{"command":"python batches.py {{size}} {{trial.checkpoint_dir}}","env":{},"workdir":"."}}');
INSERT INTO "attempts" VALUES(1,0,3,'{"trial":0,"number":3,"job":"batches-8acfa82d-0-3","backend":"local","launch":{"argv":["/bin/sh","-c","python batches.py 32 /tmp/project/.hpt/studies/batches-8acfa82d/trial-0/checkpoints"],"display":"python batches.py 32 /tmp/project/.hpt/studies/batches-8acfa82d/trial-0/checkpoints","env":{},"workdir":"/tmp/project"},"placement":{"port":24841,"devices":[],"share":1.0},"code":{"commit":"","digest":"fd6f5b1ba84d239d"},"create_time":1798612160.091334,"state":"ended","stop":{"outcome":"paused","reason":{"code":"paused","message":"score was 4.25 at step 120, which has not earned it more training so far.","log_tail":""},"time":1798612160.183061,"step":120},"notes":{"cooperates":[]},"place":"","start_time":1798612160.1255584,"end_time":1798612160.1986392,"exit_code":0,"reason":{"code":"paused","message":"score was 4.25 at step 120, which has not earned it more training so far.","log_tail":""},"lost_reports":0,"waited":0.0,"wait_time":null,"template":{"command":"python batches.py {{size}} {{trial.checkpoint_dir}}","env":{},"workdir":"."}}');
INSERT INTO "attempts" VALUES(1,4,1,'{"trial":4,"number":1,"job":"batches-8acfa82d-4-1","backend":"local","launch":{"argv":["/bin/sh","-c","python batches.py 16 /tmp/project/.hpt/studies/batches-8acfa82d/trial-4/checkpoints"],"display":"python batches.py 16 /tmp/project/.hpt/studies/batches-8acfa82d/trial-4/checkpoints","env":{},"workdir":"/tmp/project"},"placement":{"port":20225,"devices":[],"share":1.0},"code":{"commit":"","digest":"fd6f5b1ba84d239d"},"create_time":1798612160.205684,"state":"ended","stop":null,"notes":{"cooperates":[]},"place":"","start_time":1798612160.2313945,"end_time":1798612160.3181794,"exit_code":0,"reason":null,"lost_reports":0,"waited":0.0,"wait_time":null,"template":{"command":"python batches.py {{size}} {{trial.checkpoint_dir}}","env":{},"workdir":"."}}');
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
INSERT INTO "events" VALUES(1,1,5,1.79861215952561426158e+09,'info','Trial 0 started: size=32',NULL);
INSERT INTO "events" VALUES(2,1,6,1.79861215953984951974e+09,'info','Trial 0 was paused: score was 1.25 at step 30, which has not earned it more training so far.',NULL);
INSERT INTO "events" VALUES(3,1,9,1.79861215963419580456e+09,'notice','Steps count batches, so trials are compared at the same share of their training.',NULL);
INSERT INTO "events" VALUES(4,1,10,1.79861215963982725143e+09,'info','Trial 1 started: size=48',NULL);
INSERT INTO "events" VALUES(5,1,11,1.79861215965667343139e+09,'info','Trial 1 was paused: score was 1.16667 at step 20, which has not earned it more training so far.',NULL);
INSERT INTO "events" VALUES(6,1,15,1.79861215975421762473e+09,'info','Trial 0 started again (attempt 2): size=32',NULL);
INSERT INTO "events" VALUES(7,1,16,1.79861215976948499682e+09,'info','Trial 0 was paused: score was 2.25 at step 60, which has not earned it more training so far.',NULL);
INSERT INTO "events" VALUES(8,1,20,1.79861215985834670062e+09,'info','Trial 2 started: size=96',NULL);
INSERT INTO "events" VALUES(9,1,21,1.79861215987135839465e+09,'info','Trial 2 was paused: score was 1.08333 at step 10, which has not earned it more training so far.',NULL);
INSERT INTO "events" VALUES(10,1,25,1798612159.96443,'info','Trial 3 started: size=120',NULL);
INSERT INTO "events" VALUES(11,1,26,1.79861215997761845586e+09,'info','Trial 3 was paused: score was 1.06667 at step 8, which has not earned it more training so far.',NULL);
INSERT INTO "events" VALUES(12,1,30,1.79861216007473111158e+09,'info','Trial 1 started again (attempt 2): size=48',NULL);
INSERT INTO "events" VALUES(13,1,31,1.79861216008680224417e+09,'info','Trial 1 was paused: score was 2.16667 at step 40, which has not earned it more training so far.',NULL);
INSERT INTO "events" VALUES(14,1,36,1.798612160185388565e+09,'info','Trial 0 started again (attempt 3): size=32',NULL);
INSERT INTO "events" VALUES(15,1,37,1.79861216020089626312e+09,'info','Trial 0 was paused: score was 4.25 at step 120, which has not earned it more training so far.',NULL);
INSERT INTO "events" VALUES(16,1,44,1.79861216030939197541e+09,'info','Trial 4 started: size=16',NULL);
INSERT INTO "events" VALUES(17,1,45,1.79861216032066059114e+09,'info','Trial 4 succeeded: score=4.5',NULL);
CREATE TABLE points (
	study_id INTEGER NOT NULL, 
	number INTEGER NOT NULL, 
	record TEXT NOT NULL, 
	PRIMARY KEY (study_id, number), 
	FOREIGN KEY(study_id) REFERENCES studies (id) ON DELETE CASCADE
);
INSERT INTO "points" VALUES(1,0,'{"number":0,"params":{"size":32},"search_state":{"completed_rung_0":1.25,"completed_rung_1":2.25,"completed_rung_2":4.25,"held":true}}');
INSERT INTO "points" VALUES(1,1,'{"number":1,"params":{"size":48},"search_state":{"completed_rung_0":1.1666666666666667,"completed_rung_1":2.1666666666666665,"held":true}}');
INSERT INTO "points" VALUES(1,2,'{"number":2,"params":{"size":96},"search_state":{"completed_rung_0":1.0833333333333333,"held":true}}');
INSERT INTO "points" VALUES(1,3,'{"number":3,"params":{"size":120},"search_state":{"completed_rung_0":1.0666666666666667,"held":true}}');
INSERT INTO "points" VALUES(1,4,'{"number":4,"params":{"size":16},"search_state":{"completed_rung_0":1.5,"completed_rung_1":2.5,"completed_rung_2":4.5}}');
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
INSERT INTO "reports" VALUES(1,1,0,1,'1f44a78d6961114a',1,'score',30,1.25,1798612159.519,0);
INSERT INTO "reports" VALUES(2,1,1,1,'c214dfb0851fe714',1,'score',20,1.16666666666666674068e+00,1798612159.632,0);
INSERT INTO "reports" VALUES(3,1,0,2,'75920050f2b1831f',1,'score',60,2.25,1798612159.742,0);
INSERT INTO "reports" VALUES(4,1,2,1,'17f2d38b8257ad38',1,'score',10,1.08333333333333325931e+00,1798612159.851,0);
INSERT INTO "reports" VALUES(5,1,3,1,'c790f73489ad2b64',1,'score',8,1.06666666666666665186e+00,1798612159.958,0);
INSERT INTO "reports" VALUES(6,1,1,2,'4759a29afe811105',1,'score',40,2.16666666666666651863e+00,1798612160.07,0);
INSERT INTO "reports" VALUES(7,1,0,3,'bd896c587cba14ef',1,'score',90,3.25,1798612160.165,0);
INSERT INTO "reports" VALUES(8,1,0,3,'bd896c587cba14ef',2,'score',120,4.25,1798612160.174,0);
INSERT INTO "reports" VALUES(9,1,4,1,'2cdcc85c208f5e8f',1,'score',60,1.5,1798612160.27,0);
INSERT INTO "reports" VALUES(10,1,4,1,'2cdcc85c208f5e8f',2,'score',120,2.5,1798612160.276,0);
INSERT INTO "reports" VALUES(11,1,4,1,'2cdcc85c208f5e8f',3,'score',180,3.5,1798612160.285,0);
INSERT INTO "reports" VALUES(12,1,4,1,'2cdcc85c208f5e8f',4,'score',240,4.5,1798612160.295,0);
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
INSERT INTO "studies" VALUES(1,'batches','succeeded','{"uid":"8acfa82def164c1998b4763793c7e0fb","name":"batches","spec":"{\"name\": \"batches\", \"command\": \"python batches.py {{size}} {{trial.checkpoint_dir}}\", \"env\": {}, \"workdir\": \".\", \"parameters\": {\"size\": {\"type\": \"categorical\", \"choices\": [32, 48, 96, 120, 16]}}, \"points\": [], \"objective\": [{\"metric\": \"score\", \"goal\": \"maximize\", \"use\": \"last\", \"target\": 4.2}], \"collect\": null, \"trials\": 5, \"parallel\": null, \"seed\": null, \"sampler\": {\"name\": \"grid\"}, \"pruner\": {\"name\": \"asha\", \"min_step\": null, \"max_step\": null, \"reduction_factor\": 2, \"pause\": true}, \"resources\": {}, \"checkpoints\": {\"dir\": null, \"keep\": 1}, \"max_failed_trials\": null, \"retries\": 0, \"stop_grace\": 10.0, \"trial_timeout\": null, \"stall_timeout\": null, \"study_timeout\": null, \"max_log_size\": 1073741824, \"max_spool_size\": 1073741824, \"backend\": \"local\"}","dir":"/tmp/project","create_time":1798612159.3880627,"open_time":1798612159.3880627,"state":"succeeded","reason":{"code":"target_reached","message":"Trial 4 reached the target of 4.2.","log_tail":""},"end_time":1798612160.3240812,"source":{"file":"/tmp/project/batches.yaml","overrides":{"name":null,"backend":null,"trials":null,"settings":["objective.target=4.2"],"command":[],"typed_in":"/tmp/project","parallel":null,"collect":[],"job_dir":null,"parameters":[],"repeats":[],"maximize":[],"minimize":[],"pruner":null,"gpus":null},"names_itself":true},"served":false,"parallel":1,"pinned":{},"min_step":30,"max_step":120,"restart_costs":[183.601,384.848],"search_state":{},"reference":{"trial":0,"first_step":30,"stretch":null},"home":"/tmp/project/.hpt","fork":"","ran":null,"run_time":0.0,"ran_before_open":null}',47,1,NULL,1.79861216032651138312e+09,'127.0.0.1:46695');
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
INSERT INTO "trials" VALUES(1,0,'pruned',4.25,46,'{"number":0,"point":0,"params":{"size":32},"checkpoint_dir":"/tmp/project/.hpt/studies/batches-8acfa82d/trial-0/checkpoints","state":"pruned","reason":{"code":"pruned","message":"score was 4.25 at step 120, which has not earned it more training so far.","log_tail":""},"summary":{"value":4.25,"last_step":120,"best_step":120,"steps_run":120,"metrics":{"score":4.25},"others":[],"first_step":30,"score_step":120,"best_step_value":4.25},"failures":0,"end_time":1798612160.3239074,"repeat":0,"spared":false,"discarded":false,"waits":true,"borrowed":false,"former_dir":"","is_scaled":true,"scale":null,"probes":false}');
INSERT INTO "trials" VALUES(1,1,'pruned',2.16666666666666651863e+00,46,'{"number":1,"point":1,"params":{"size":48},"checkpoint_dir":"/tmp/project/.hpt/studies/batches-8acfa82d/trial-1/checkpoints","state":"pruned","reason":{"code":"pruned","message":"score was 2.16667 at step 40, which has not earned it more training so far.","log_tail":""},"summary":{"value":2.1666666666666665,"last_step":40,"best_step":40,"steps_run":40,"metrics":{"score":2.1666666666666665},"others":[],"first_step":20,"score_step":40,"best_step_value":2.1666666666666665},"failures":0,"end_time":1798612160.3239915,"repeat":0,"spared":false,"discarded":false,"waits":true,"borrowed":false,"former_dir":"","is_scaled":true,"scale":{"own":20,"common":30,"by_report":true},"probes":false}');
INSERT INTO "trials" VALUES(1,2,'pruned',1.08333333333333325931e+00,46,'{"number":2,"point":2,"params":{"size":96},"checkpoint_dir":"/tmp/project/.hpt/studies/batches-8acfa82d/trial-2/checkpoints","state":"pruned","reason":{"code":"pruned","message":"score was 1.08333 at step 10, which has not earned it more training so far.","log_tail":""},"summary":{"value":1.0833333333333333,"last_step":10,"best_step":10,"steps_run":10,"metrics":{"score":1.0833333333333333},"others":[],"first_step":10,"score_step":10,"best_step_value":1.0833333333333333},"failures":0,"end_time":1798612160.3240385,"repeat":0,"spared":false,"discarded":false,"waits":true,"borrowed":false,"former_dir":"","is_scaled":true,"scale":{"own":10,"common":30,"by_report":true},"probes":false}');
INSERT INTO "trials" VALUES(1,3,'pruned',1.06666666666666665186e+00,46,'{"number":3,"point":3,"params":{"size":120},"checkpoint_dir":"/tmp/project/.hpt/studies/batches-8acfa82d/trial-3/checkpoints","state":"pruned","reason":{"code":"pruned","message":"score was 1.06667 at step 8, which has not earned it more training so far.","log_tail":""},"summary":{"value":1.0666666666666667,"last_step":8,"best_step":8,"steps_run":8,"metrics":{"score":1.0666666666666667},"others":[],"first_step":8,"score_step":8,"best_step_value":1.0666666666666667},"failures":0,"end_time":1798612160.3240812,"repeat":0,"spared":false,"discarded":false,"waits":true,"borrowed":false,"former_dir":"","is_scaled":true,"scale":{"own":8,"common":30,"by_report":true},"probes":false}');
INSERT INTO "trials" VALUES(1,4,'succeeded',4.5,45,'{"number":4,"point":4,"params":{"size":16},"checkpoint_dir":"/tmp/project/.hpt/studies/batches-8acfa82d/trial-4/checkpoints","state":"succeeded","reason":null,"summary":{"value":4.5,"last_step":240,"best_step":240,"steps_run":240,"metrics":{"score":4.5},"others":[],"first_step":60,"score_step":240,"best_step_value":4.5},"failures":0,"end_time":1798612160.3205783,"repeat":0,"spared":false,"discarded":false,"waits":false,"borrowed":false,"former_dir":"","is_scaled":true,"scale":{"own":60,"common":30,"by_report":true},"probes":false}');
CREATE UNIQUE INDEX reports_once ON reports (study_id, trial, attempt, writer, sequence);
CREATE INDEX reports_by_step ON reports (study_id, trial, attempt, name, step);
CREATE INDEX events_by_revision ON events (study_id, revision);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('studies',1);
COMMIT;
