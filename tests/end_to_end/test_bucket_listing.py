"""An S3 store may end a page of a listing anywhere, even before its first key."""

import http.server
import threading
import urllib.parse

import pytest
from harness import Server
from store_fixtures import TRACE


class Bucket(http.server.BaseHTTPRequestHandler):
    """Lists two keys a page, and none on `server.empty_pages`."""

    def reply(self, body=b"", status=200):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def key(self):
        return self.path.removeprefix("/bucket/")

    def do_PUT(self):
        self.server.objects[self.key()] = self.rfile.read(int(self.headers["Content-Length"]))
        self.reply()

    def do_DELETE(self):
        self.server.objects.pop(self.key(), None)
        self.reply()

    def do_GET(self):
        query = dict(urllib.parse.parse_qsl(self.path.partition("?")[2]))
        if not query and self.key() not in self.server.objects:
            return self.reply(b"<Error><Code>NoSuchKey</Code></Error>", 404)
        if not query:
            return self.reply(self.server.objects[self.key()])
        page, _, after = query.get("continuation-token", "0+/=").partition("+/=")
        after = after or query.get("start-after", "")
        rest = sorted(key for key in self.server.objects if key > after)
        keys = rest[: 0 if page in self.server.empty_pages else 2]
        text = "".join(f"<Contents><Key>{key}</Key></Contents>" for key in keys)
        text += f"<IsTruncated>{str(keys != rest).lower()}</IsTruncated>"
        if keys != rest and self.server.gives_tokens:
            token = f"{int(page) + 1}+/={keys[-1] if keys else after}"
            text += f"<NextContinuationToken>{token}</NextContinuationToken>"
        return self.reply(f"<ListBucketResult>{text}</ListBucketResult>".encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def bucket():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Bucket) as running:
        running.objects, running.empty_pages, running.gives_tokens = {}, (), True
        threading.Thread(target=running.serve_forever).start()
        yield running
        running.shutdown()


def test_orphans_are_found_on_every_page(tmp_path, bucket, postgres):
    env = {
        "FLEETPROF_STORE": postgres.new_database(),
        "FLEETPROF_BLOBS": "s3://bucket/farm",
        "AWS_ENDPOINT_URL_S3": f"http://127.0.0.1:{bucket.server_port}",
        "AWS_ACCESS_KEY_ID": "key",
        "AWS_SECRET_ACCESS_KEY": "secret",
        "no_proxy": "127.0.0.1",
    }
    for empty_pages, gives_tokens in [(("0", "2"), True), ((), False)]:
        bucket.empty_pages, bucket.gives_tokens = empty_pages, gives_tokens
        with Server(tmp_path / "data", env=env) as server:
            owner, marker = sorted(bucket.objects)
            for digit in "0123456":
                orphan = f"{digit * 64}-1-1000-{digit * 12}.0"
                bucket.objects[marker.removesuffix("store") + orphan] = b"x"
            # A server's first deletion also looks for orphans.
            server.http("/api/v1/push?model=m", TRACE)
            server.fleetprof("admin", "delete", "--where", "model=m")
            assert sorted(bucket.objects) == [owner, marker]
