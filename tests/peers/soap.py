"""zeep on the standard's own WSDLs, and a web service that listens.

All that either receives is validated.
"""

import threading
from functools import cache
from http.server import ThreadingHTTPServer

import requests
import zeep
from brokers import ADMIN, ROOT
from loopback import QuietHandler, eventually
from lxml import etree

STANDARD = ROOT.parent / "shared/wsn"
WSNT = "http://docs.oasis-open.org/wsn/b-2"
WSA = "http://www.w3.org/2005/08/addressing"
SOAP11 = "http://schemas.xmlsoap.org/soap/envelope/"
SOAP12 = "http://www.w3.org/2003/05/soap-envelope"
DIALECTS = "http://docs.oasis-open.org/wsn/t-1/TopicExpression/"
XPATH = "http://www.w3.org/TR/1999/REC-xpath-19991116"
DECLARED = (
    f'xmlns:n="{WSNT}" xmlns:a="{WSA}" xmlns:br="http://docs.oasis-open.org/wsn/br-2" '
    'xmlns:g="urn:grid"'
)


@cache
def schema():
    imports = ""
    for part in ("wsn/b-2", "wsn/br-2", "wsrf/r-2"):
        namespace = f"http://docs.oasis-open.org/{part}"
        file = STANDARD / part.split("/")[1]
        imports += f'<import namespace="{namespace}" schemaLocation="{file}.xsd"/>'
    document = f'<schema xmlns="http://www.w3.org/2001/XMLSchema">{imports}</schema>'
    return etree.XMLSchema(etree.XML(document))


def validated(message):
    """Returns an envelope's content, or the detail of its fault, once validated."""
    content = etree.XML(message).find("{*}Body/*")
    if etree.QName(content).localname == "Fault":
        details = content.xpath(
            "*[local-name() = 'detail' or local-name() = 'Detail']/*"
        )
        if not details:
            return None
        content = details[0]
    if content.tag.startswith("{http://docs.oasis-open.org/"):
        schema().assertValid(etree.XML(etree.tostring(content)))
    return content


def envelope(content, version=SOAP11, header=""):
    return (
        f'<s:Envelope xmlns:s="{version}" {DECLARED}><s:Header>{header}</s:Header>'
        f"<s:Body>{content}</s:Body></s:Envelope>"
    )


def post(address, content, version=SOAP11, token=ADMIN, header="", **options):
    content_type = "text/xml" if version == SOAP11 else "application/soap+xml"
    headers = {"Content-Type": content_type}
    if token:
        headers["Authorization"] = f"Bearer {token}"
    response = requests.post(
        address,
        envelope(content, version, header),
        headers=headers,
        timeout=60,
        **options,
    )
    response.element = None
    if response.content:
        response.element = validated(response.content)
    return response


def topic(text, dialect="Concrete", tag="n:Topic"):
    return f'<{tag} {DECLARED} Dialect="{DIALECTS}{dialect}">{text}</{tag}>'


def matching(xpath):
    return f'<n:MessageContent {DECLARED} Dialect="{XPATH}">{xpath}</n:MessageContent>'


def notify(name, payload):
    message = f"{topic(name)}<n:Message>{payload}</n:Message>"
    return (
        f"<n:Notify><n:NotificationMessage>{message}</n:NotificationMessage></n:Notify>"
    )


def subscribe(consumer, filters="", rest="", parameters=""):
    reference = (
        f"<n:ConsumerReference><a:Address>{consumer}</a:Address>"
        f"{parameters}</n:ConsumerReference>"
    )
    return f"<n:Subscribe>{reference}<n:Filter>{filters}</n:Filter>{rest}</n:Subscribe>"


def address_in(element):
    return element.findtext(f".//{{{WSA}}}Address")


def pull(address, until):
    """Collects the texts of a pull point's `m` messages, until `until(texts)` holds."""
    texts = []

    def is_complete():
        reply = post(address, "<n:GetMessages/>")
        texts.extend(message.text for message in reply.element.iter("m"))
        return until(texts)

    eventually(is_complete)
    return texts


class Validating(zeep.Plugin):
    def egress(self, envelope, http_headers, operation, binding_options):
        # zeep cannot write the text of mixed content, which a topic is, so tests wrap
        # it in this element.
        etree.strip_tags(envelope, "mixed")
        return envelope, http_headers

    def ingress(self, envelope, http_headers, operation):
        validated(etree.tostring(envelope))
        return envelope, http_headers


def client(wsdl=STANDARD / "wsn.wsdl"):
    session = requests.Session()
    session.headers["Authorization"] = f"Bearer {ADMIN}"
    return zeep.Client(
        str(wsdl), transport=zeep.Transport(session=session), plugins=[Validating()]
    )


class Service:
    """A consumer, and a publisher that can be subscribed to."""

    def __init__(self):
        self.requests = []
        self.status = 200
        service = self

        class Handler(QuietHandler):
            def do_POST(self):
                body = self.body()
                status = service.status
                if status == 200:
                    service.requests.append(body)
                content = etree.XML(body).find("{*}Body/*")
                operation = etree.QName(content).localname
                self.answer(status, service.reply(operation).encode())

        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server.server_port}/"
        threading.Thread(target=self.server.serve_forever, daemon=True).start()

    def reply(self, operation):
        content = ""
        if operation == "Subscribe":
            address = f"<a:Address>{self.url}</a:Address>"
            content = f"<n:SubscriptionReference>{address}</n:SubscriptionReference>"
        return envelope(f"<n:{operation}Response>{content}</n:{operation}Response>")

    def wait(self, count):
        eventually(lambda: len(self.requests) >= count)
        return [validated(request) for request in self.requests]

    def operations(self):
        return [etree.QName(content).localname for content in self.wait(0)]

    def texts(self, count):
        return [content.findtext(".//{*}Message/*") for content in self.wait(count)]
