"""Jobs as processes on this machine, each under a keeper that outlives the orchestrator."""
