"""What a token may do, and how much its account may store."""

from dataclasses import dataclass
from functools import cache

from huggingface_hub import get_token

from wikidata_parquet.errors import UserError
from wikidata_parquet.network import RefusedError, with_retries
from wikidata_parquet.storage.hub.client import hub_api

FREE_PRIVATE_BYTES = 100e9
_HOW = "Make a write token in the Hub's settings, and give it to `hf auth login` or set HF_TOKEN."


@dataclass(frozen=True)
class Account:
    is_paid: bool  # private storage beyond the plan's is then billed, not refused


@cache
def writable_account(owner: str) -> Account:
    """Refuse a token that cannot write to `owner`. The answer is cached, because `whoami` has a strict quota."""
    if not get_token():
        raise UserError(f"publishing to hf://{owner} needs a token, and none was found. {_HOW}")
    try:
        user = with_retries("check the Hub token", hub_api().whoami)
    except RefusedError as error:
        raise UserError(f"the Hub does not accept the token. {_HOW}") from error
    if user.get("auth", {}).get("accessToken", {}).get("role") == "read":
        raise UserError(f"the Hub token is read-only. {_HOW}")
    accounts = {account["name"].lower(): account for account in (user, *user.get("orgs", []))}
    if (account := accounts.get(owner.lower())) is None:
        raise UserError(f"the Hub token cannot write to hf://{owner}. It is for {', '.join(accounts)}.")
    return Account(bool(account.get("isPro") or account.get("isEnterprise") or account.get("plan")))
