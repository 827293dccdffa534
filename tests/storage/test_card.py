"""What a repo's card says of its release."""

import msgspec

from support.builds import build, manifest
from wikidata_parquet.format.card import card
from wikidata_parquet.format.manifest import Manifest


def test_a_card_counts_the_unparsed_values_if_there_are_any(tmp_path):
    claims = manifest(build(tmp_path, tables="claims", sets="main"), "wikidata-claims")
    cards = {}
    for count in (0, 1234):
        claims["counts"]["unparsed"] = count
        cards[count] = card(msgspec.convert(claims, Manifest), None)
    assert "1,234 values in this release are kept as JSON text" in cards[1234]
    assert "values in this release" not in cards[0]
