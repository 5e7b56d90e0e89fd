name: commits
about: The commit messages of the Git repository at dataset.path.
_target_: commit_messages.read_commits
merges: false # their messages are mostly written by Git
