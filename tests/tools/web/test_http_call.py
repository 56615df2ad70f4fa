import pytest

from tests.support.loopback import Answer
from tests.support.script import call

JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize(
    ("body", "sent", "kind"),
    [
        ({"name": "Zoë"}, '{"name":"Zoë"}', "application/json"),
        ('{"n": 1}', '{"n": 1}', "application/json"),
        ("a=1&b=2", "a=1&b=2", "application/x-www-form-urlencoded"),
        ("some words", "some words", "text/plain; charset=utf-8"),
        ("", "", None),
    ],
)
async def test_a_body_is_sent_with_its_type(eldon, serve, body, sent, kind):
    site = serve(Answer(status=204))
    assert await eldon.call("http_call", url=site.url, method="POST", body=body) == "HTTP 204 No Content"
    assert (site.seen[0].body.decode(), site.seen[0].headers["Content-Type"]) == (sent, kind)


async def test_the_models_own_type_wins_and_empty_arguments_are_not_given(eldon, serve):
    site = serve({})
    await eldon.call("http_call", url=site.url, method="PUT", body="{}", headers={"content-type": "text/csv"})
    await eldon.call("http_call", url=site.url, body={}, headers={})
    assert [(seen.headers.get_all("Content-Type"), seen.body) for seen in site.seen] == [
        (["text/csv"], b"{}"),
        (None, b""),
    ]


async def test_json_loses_its_indentation_and_no_digit(eldon, serve):
    body = b'{\n  "id": 12345678901234567890123,\n  "price": 1.10,\n  "note": "a  b"\n}'
    site = serve(Answer(body, headers=JSON | {"Link": '</?page=2>; rel="next"', "X-Noise": "1"}))
    assert (await eldon.call("http_call", url=site.url)).splitlines() == [
        "HTTP 200 OK",
        'Link: </?page=2>; rel="next"',
        '{"id":12345678901234567890123,"price":1.10,"note":"a  b"}',
    ]


async def test_json_loses_needless_escapes(eldon, serve):
    site = serve(Answer(rb'["\u6771\ud83d\ude00 a\/b \\u0041 \"\n"]', headers=JSON))
    assert (await eldon.call("http_call", url=site.url)).endswith(r'["東😀 a/b \\u0041 \"\n"]')


async def test_an_error_status_fails_and_shows_the_body(eldon, serve):
    site = serve(Answer({"error": "slow down"}, 429, {"Retry-After": "9"}))
    assert (
        await eldon.error("http_call", url=site.url)
        == 'HTTP 429 Too Many Requests\nRetry-After: 9\n{"error":"slow down"}'
    )


async def test_head_shows_the_headers_and_binary_data_only_its_size(eldon, serve):
    site = serve(Answer(b"\x89PNG", headers={"Content-Type": "image/png", "ETag": "7"}))
    assert "\netag: 7" in await eldon.call("http_call", url=site.url, method="HEAD")
    assert await eldon.call("http_call", url=site.url) == "HTTP 200 OK\n[4 bytes of image/png]"


@pytest.mark.parametrize(
    "headers", [{"X-A": "1\r\nX-B: 2"}, {"X A": "1"}, {"Host": "other.test"}, {"Content-Length": "1"}]
)
async def test_a_header_stays_one_header(eldon, serve, headers):
    site = serve({})
    assert "header" in await eldon.error("http_call", url=site.url, headers=headers)
    assert not site.seen


async def test_row_03_a_structured_body_needs_no_quoting_on_a_real_server(eldon, serve, puppet):
    site, body = serve({"id": 7}), {"n": 1, "tags": ['a "b" }']}
    steps = [call("http_call", url=site.url, method="POST", body=body, headers={"X-Key": "é"}), "Done."]
    outcome = await eldon.run(task=f"Post to {site.url}", backend=puppet(steps).url)
    assert (outcome.results[0].text, site.seen[0].json()) == ('HTTP 200 OK\n{"id":7}', body)
