"""Looking at a build from outside: before, during and after. Nothing here changes it."""
