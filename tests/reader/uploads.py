"""A release's folder put on the loopback Hub."""

from huggingface_hub import CommitOperationAdd, HfApi


def upload(folder, tag, only="*"):
    """Into private repos, as `main` and under a tag."""
    api = HfApi()
    for repo in folder.glob(only):
        repo_id = api.create_repo(repo.name, repo_type="dataset", private=True, exist_ok=True).repo_id
        paths = [path for path in repo.rglob("*") if path.is_file()]
        additions = [CommitOperationAdd(path.relative_to(repo).as_posix(), path) for path in paths]
        api.create_commit(repo_id, additions, commit_message=tag, repo_type="dataset")
        api.create_tag(repo_id, tag=tag, repo_type="dataset")
