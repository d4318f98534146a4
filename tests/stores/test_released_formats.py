import json

from tests.release.released import FORMAT_1, check_format_1
from tests.services import sql


def test_a_format_1_postgres_database_opens_whole(postgres, open_camer):
    url = postgres.new_store()
    sql(url, (FORMAT_1 / "postgres.sql").read_text(encoding="utf-8"))
    check_format_1(open_camer(url))


def test_format_1_chroma_collections_open_whole(chroma, open_camer):
    url = chroma.new_store()
    for dump in json.loads((FORMAT_1 / "chroma.json").read_bytes()):
        collection = chroma.client().create_collection(**dump["collection"], embedding_function=None)
        collection.add(**dump["records"])
    check_format_1(open_camer(url))
