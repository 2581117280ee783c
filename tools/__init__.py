"""The Python calls, the command line, and the jobs that join the other three folders."""
