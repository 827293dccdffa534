"""What a build keeps between jobs and between runs: its work folder, records and schedule."""
