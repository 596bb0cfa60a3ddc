"""`squad2 serve`: the HTTP service."""

import argparse
import ipaddress
import socket

from squad2_plugins.cli.collection_options import load_collection
from squad2_plugins.cli.reader_options import add_reader_arguments, load_reader
from squad2_plugins.cli.terminal import print_to_stderr
from squad2_plugins.runtime.service.limits import ServiceLimits


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="*", metavar="PATH", help="documents, directories or indexes for requests without a context"
    )
    parser.add_argument("--host", default="127.0.0.1", help="address to listen on (default: 127.0.0.1, loopback only)")
    parser.add_argument("--port", type=int, default=8000, metavar="N", help="default: 8000; 0 selects a free port")
    parser.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="a Host header to accept, such as a proxy's name; may be repeated",
    )
    parser.add_argument(
        "--max-body-bytes",
        type=int,
        default=ServiceLimits.max_body_bytes,
        metavar="N",
        help=f"size limit of a request body (default: {ServiceLimits.max_body_bytes:,})",
    )
    parser.add_argument("--access-log", action="store_true", help="print a line for each request")
    add_reader_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from squad2_plugins.runtime.service.app import LOOPBACK_NAMES, create_app
    from squad2_plugins.runtime.service.server import Server, create_listener

    with create_listener(arguments.host, arguments.port) as listener:
        address, port = listener.getsockname()[:2]
        url_host = f"[{address}]" if listener.family == socket.AF_INET6 else address
        is_loopback = ipaddress.ip_address(address).is_loopback
        hosts = [*LOOPBACK_NAMES, url_host, arguments.host, *arguments.allow_host]
        app = create_app(
            load_reader(arguments),
            load_collection(arguments.paths, "serve") if arguments.paths else None,
            allowed_hosts=hosts if is_loopback or arguments.allow_host else ["*"],
            max_body_bytes=arguments.max_body_bytes,
        )
        if not is_loopback:
            print_to_stderr("warning: the service is reachable from other machines and has no authentication.")
        print_to_stderr(f"Serving on http://{url_host}:{port} (API reference at /docs). Press Ctrl-C to stop.")
        Server(app, access_log=arguments.access_log).run(sockets=[listener])
