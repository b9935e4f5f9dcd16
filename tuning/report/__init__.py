"""Self-contained HTML pages: a study's report, and a comparison."""
