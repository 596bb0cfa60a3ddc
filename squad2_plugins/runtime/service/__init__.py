"""The HTTP service.

A request passes through `server` (connections), `admission` (body limits and cancellation), `schemas` (validation),
`answering` and `scheduling` (worker threads). `app` declares the routes, and `openapi` completes their description.
"""
