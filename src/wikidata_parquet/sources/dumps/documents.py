"""JSON that holds several entities, such as a saved API response or a list, as one line for each entity."""

import msgspec

# How a line starts if it may hold several entities: as a list of objects, or with one of the keys of an API response.
SEVERAL_ENTITIES = (
    r'^(?:\xef\xbb\xbf)?\s*(?:\[\s*\{|,?\s*\{\s*"'
    r'(?:entities|warnings|success|normalized|servedby|requestid|curtimestamp|batchcomplete|uselang|errorlang)")'
)
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"


class _Response(msgspec.Struct):
    entities: dict[str, msgspec.Raw] | list[msgspec.Raw] | None = None
    id: msgspec.Raw = msgspec.Raw()  # only an entity has one


_DOCUMENTS = msgspec.json.Decoder(msgspec.Raw)


def entity_lines(text: bytes) -> list[bytes]:
    """Returns a line for each entity in one or more JSON documents. Raises msgspec.DecodeError if they are not JSON.

    Strings and numbers stay as they are written. Whatever is no list and no API response becomes a line too.
    """
    try:
        documents = _DOCUMENTS.decode_lines(text.removeprefix(_BYTE_ORDER_MARK))
        members = (member for document in documents for member in _members(document))
        return [msgspec.json.format(entity, indent=-1) for member in members for entity in _entities(member)]
    except (RecursionError, UnicodeDecodeError) as error:
        raise msgspec.DecodeError("it is nested too deep, or is not UTF-8") from error


def _members(document: msgspec.Raw) -> list[msgspec.Raw]:
    is_list = memoryview(document)[0] == ord("[")
    return msgspec.json.decode(document, type=list[msgspec.Raw]) if is_list else [document]


def _entities(value: msgspec.Raw) -> list[msgspec.Raw]:
    try:
        response = msgspec.json.decode(value, type=_Response)
    except msgspec.ValidationError:
        return [value]
    if response.entities is None or response.id:
        return [value]
    return list(response.entities.values()) if isinstance(response.entities, dict) else response.entities
