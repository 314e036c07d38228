"""The pages for people. Each gets its data from the functions that REST calls, and so has the same rights."""

from fastapi import APIRouter, FastAPI

from redline.server.pages import jobs, records, reviews, rules, sign_in


def install(app: FastAPI) -> None:
    pages = APIRouter(include_in_schema=False)
    # `/ui/reviews/new` must come before `/ui/reviews/{review_id}`.
    for module in (sign_in, jobs, reviews, rules, records):
        pages.include_router(module.router)
    app.include_router(pages)
