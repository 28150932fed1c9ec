"""Running a function on Beam's workers. `jobs` is the run's side, and `tasks` the workers'."""
