"""An attempt, from the job that it is given to the outcome that it leaves."""
