"""Reads cargo's JSON messages, and prints an --extern for each library that is named.

Each word has a line of its own, so that a shell can read them into an array.
"""

import json
import sys


def main() -> None:
    libraries = sys.argv[1:]
    for line in sys.stdin:
        message = json.loads(line)
        if message["reason"] != "compiler-artifact":
            continue
        name = message["target"]["name"]
        if name in libraries and not message["profile"]["test"]:
            print("--extern")
            print(f"{name}={message['filenames'][0]}")


if __name__ == "__main__":
    main()
