"""What a review would ask, for a terminal."""

from redline.review.model.planning import Plan
from redline.text import counted, printable


def render_plan(plan: Plan) -> str:
    lines = [
        f"Plan for {plan.title}, at a window of {plan.window:,} tokens. No model was called.",
        "",
        "Files",
    ]
    for file in plan.files:
        lines.append(f"  {file.path}: {counted(file.changed_lines, 'changed line')}")
        lines.append(f"    rules: {', '.join(file.rules) or 'none'}; {counted(len(file.checks), 'check')}")
    lines += [f"  {entry.path}: {entry.status}, {entry.reason}" for entry in plan.not_reviewed]
    lines += ["", "Calls"] if plan.questions else []
    for number, call in enumerate(plan.questions, 1):
        about = call.paths[0] if len(call.paths) == 1 else counted(len(call.paths), "file")
        to = f" to {call.model}" if call.model else ""
        lines.append(f"  {number}. {call.tokens:,} tokens{to}: {about}, {counted(len(call.rules), 'rule')}")
    cost = f", costing {plan.cost:.4f}" if plan.cost else ""
    cached = f"; the cache spares {plan.cached_calls} more" if plan.cached_calls else ""
    lines += [
        "",
        f"{counted(plan.calls, 'call')} with about {plan.input_tokens:,} prompt tokens{cost}{cached}.",
    ]
    lines.append("Look-ups and verifying take more calls, which begin with the same text.")
    if plan.token_budget and plan.input_tokens > plan.token_budget:
        lines.append(
            f"That may pass the budget of {plan.token_budget:,} tokens, and leave the review incomplete."
        )
    return "".join(printable(line).replace("\n", "\\n") + "\n" for line in lines)
