"""`eldon eval`: everyday tasks in fresh workspaces, judged by code."""
