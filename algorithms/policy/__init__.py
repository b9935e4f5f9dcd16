"""The acting policy: what collects rollouts, what is scored and what is exported."""
