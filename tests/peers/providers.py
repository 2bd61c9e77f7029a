"""An OpenID Connect provider on loopback that says whatever a test has it say."""

import base64
import json
import time
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode, urlsplit

from authlib.jose import JsonWebKey, jwt
from loopback import QuietHandler, serving

KEY = JsonWebKey.generate_key("RSA", 2048, {"kid": "k"}, is_private=True)


class Provider(QuietHandler):
    def answer_json(self, value, status=200):
        self.answer(
            status, json.dumps(value).encode(), {"Content-Type": "application/json"}
        )

    def do_GET(self):
        provider = self.server
        url = urlsplit(self.path)
        if url.path == "/authorize":
            query = dict(parse_qsl(url.query))
            answer = urlencode({"state": query["state"], "code": query["nonce"]})
            self.answer(302, headers={"Location": f"{query['redirect_uri']}?{answer}"})
        elif url.path == "/keys":
            self.answer_json({"keys": [KEY.as_dict()]})
        elif url.path == "/userinfo":
            assert self.headers["Authorization"] == "Bearer access"
            self.answer_json({"sub": provider.claims["sub"], **provider.user_info})
        else:
            self.answer_json(self.metadata())

    def metadata(self):
        issuer = self.server.issuer
        return {
            "issuer": issuer,
            "authorization_endpoint": f"{issuer}/authorize",
            "token_endpoint": f"{issuer}/token",
            "userinfo_endpoint": f"{issuer}/userinfo",
            "jwks_uri": f"{issuer}/keys",
            "response_types_supported": ["code"],
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": ["RS256"],
            "token_endpoint_auth_methods_supported": [self.server.auth_method],
        }

    def has_secret(self, form):
        if self.server.auth_method == "client_secret_post":
            return form.get("client_secret") == "s"
        basic = base64.b64encode(b"xsieve:s").decode()
        return self.headers["Authorization"] == f"Basic {basic}"

    def do_POST(self):
        form = dict(parse_qsl(self.body().decode()))
        if not self.has_secret(form):
            self.answer_json({"error": "invalid_client"}, 401)
            return
        now = int(time.time())
        claims = {"iss": self.server.issuer, "aud": "xsieve", "nonce": form["code"]}
        claims |= {"iat": now, "exp": now + 600, **self.server.claims}
        token = jwt.encode({"alg": "RS256", "kid": "k"}, claims, KEY).decode()
        self.answer_json(
            {"access_token": "access", "token_type": "Bearer", "id_token": token}
        )


@contextmanager
def serving_provider():
    """Its `claims` go into the next ID token, and `user_info` to that endpoint."""
    with serving(Provider) as provider:
        provider.issuer = provider.url.rstrip("/")
        provider.auth_method = "client_secret_basic"
        provider.user_info = {}
        yield provider
