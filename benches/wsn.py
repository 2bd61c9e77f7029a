"""What a WS-Notification message costs, with few and with many content filters.

One of the filters matches.
"""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

from loopback import ADMIN, Receiver, Server, xsieve
from page import build, publish, table

MESSAGES = 1000
TOPIC = 'Dialect="http://docs.oasis-open.org/wsn/t-1/TopicExpression/Simple">g:load'


def send(server: Server, content: str) -> None:
    envelope = (
        '<s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" '
        'xmlns="http://docs.oasis-open.org/wsn/b-2"\n'
        '        xmlns:a="http://www.w3.org/2005/08/addressing" xmlns:g="urn:grid">'
        f"<s:Body>{content}</s:Body></s:Envelope>"
    )
    server.exchange("POST /wsn/broker", envelope.encode(), "text/xml", ADMIN)


def median_cost(subscriptions: int) -> float:
    receiver = Receiver()
    with xsieve() as server:

        def subscribe(number: int) -> None:
            topic = f"<TopicExpression {TOPIC}</TopicExpression>"
            test = (
                f"<MessageContent>/g:host[@name = 'h{number}'][g:load > "
                "5]</MessageContent>"
            )
            consumer = (
                f"<ConsumerReference><a:Address>{receiver.url}</a:Address>"
                "</ConsumerReference>"
            )
            send(
                server,
                f"<Subscribe>{consumer}<Filter>{topic}{test}</Filter></Subscribe>",
            )

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(subscribe, range(subscriptions)))
        times = []
        for number in range(MESSAGES):
            topic = f"<Topic {TOPIC}</Topic>"
            message = (
                f"<Message><g:host name='h{number * 7 % subscriptions}'>"
                "<g:load>9</g:load></g:host></Message>"
            )
            start = time.perf_counter()
            send(
                server,
                "<Notify><NotificationMessage>"
                f"{topic}{message}</NotificationMessage></Notify>",
            )
            times.append(1000 * (time.perf_counter() - start))
            receiver.wait_for(number + 1)
        return statistics.median(times)


def main() -> None:
    build()
    few = median_cost(10)
    many = median_cost(10_000)
    rows = [
        ["10", f"{few:.2f} ms"],
        ["10,000", f"{many:.2f} ms, **{many / few:.2f} times** as much"],
    ]
    publish("wsn", table([["Subscriptions", "Median Notify"], *rows]))


if __name__ == "__main__":
    main()
