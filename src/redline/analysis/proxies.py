"""The annotations that Spring applies through a proxy around a bean."""

from redline.program.facts import Annotation
from redline.program.index import Index
from redline.program.symbols import DeclaredFunction, DeclaredType
from redline.program.walking import annotation_named, dotted_name, is_literal, last_name
from redline.regexes import lazy_regex

_OF_LIBRARIES = lazy_regex(
    "(DS|Global)?Transactional|Async|Cach(eable|eEvict|ePut|ing)|Retry(able)?|P(re|ost)Authorize|Secured"
    "|CircuitBreaker|Bulkhead|SentinelResource|DS|Lock4j"
)


def is_advice(index: Index, annotation: Annotation, holder: DeclaredFunction) -> bool:
    """A library's, or one of the project that an aspect's pointcut names."""
    name = last_name(annotation.name)
    if _OF_LIBRARIES.fullmatch(name):
        return True
    declared = index.resolver.resolve_type(annotation.name, holder.path, holder.owner).declared
    aspects = index.mentioning("Aspect", "annotation", name, languages=("java",)) if declared else ()
    return any("@annotation(" in index.text(path) for path in aspects)


def is_proxied(index: Index, bean: DeclaredType) -> bool:
    if annotation_named(bean.declaration.annotations, "Transactional", "Validated", "Async", "RefreshScope"):
        return True
    methods = index.resolver.methods(bean)
    return any(is_advice(index, each, method) for method in methods for each in method.function.annotations)


def annotation_on(index: Index, method: DeclaredFunction, *names: str) -> Annotation | None:
    """Its own, that of a method which it overrides, or that of its class."""
    own = annotation_named(method.function.annotations, *names)
    if own or method.owner is None:
        return own
    inherited = [each.function.annotations for each in index.resolver.overridden(method)]
    inherited += [each.declaration.annotations for each in index.resolver.lineage(method.owner)]
    return annotation_named((each for annotations in inherited for each in annotations), *names)


def propagation(transactional: Annotation) -> str:
    named = transactional.arguments.get("propagation") or transactional.arguments.get("value")
    return last_name(dotted_name(named) or "REQUIRED")


def is_read_only(transactional: Annotation) -> bool:
    return is_literal(transactional.arguments.get("readOnly"), True)
