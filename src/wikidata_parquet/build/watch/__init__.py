"""Shows a build to its user, before, during and after a run. Nothing here changes the build."""
