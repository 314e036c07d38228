"""The checks that ask what holds on every path."""

import pytest

from tests.support.one_rule import scan


@pytest.mark.parametrize(
    ("body", "is_reported"),
    [
        ("if (o.isEmpty()) refuse(); o.get();", False),
        ("if (o.isEmpty()) note(); o.get();", True),
        ("for (A a : all) { if (o.isEmpty()) continue; o.get(); }", False),
        ("if (o.isPresent()) { o = next(); o.get(); }", True),
        ("if (o.isPresent()) all.forEach(a -> o.get());", False),
        ("if (o.isPresent()) { Optional<A> p = o; p.get(); }", False),
        ("if (o.isPresent() == false) return; o.get();", False),
        ("if (o != null) o.get();", True),
        ("if (o.isEmpty()) o = Optional.of(a); o.get();", False),
        ("if (o.isPresent()) while (more()) { o.get(); o = next(); }", True),
        ("need(o); o.get();", False),
        ("try { o.get(); } catch (NoSuchElementException e) { note(); }", False),
    ],
)
def test_optionals(body, is_reported):
    code = f"""class Shop {{
        void run(Optional<A> o) {{ {body} }}
        void refuse() {{ note(); deny(); }}
        void deny() {{ throw new Denied(); }}
        void note() {{ log(); }}
        void need(Optional<A> given) {{ if (given.isEmpty()) deny(); }}
    }}"""

    assert len(scan("java-unchecked-optional", {"Shop.java": code})) == is_reported


@pytest.mark.parametrize(
    ("body", "is_reported"),
    [
        ("lock.lock(); try { calls++; } finally { lock.unlock(); }", False),
        ("lock.lock(); try { work(); } finally { lock.unlock(); } calls++;", True),
        ("if (lock.tryLock()) { try { calls++; } finally { lock.unlock(); } }", False),
        ("if (!lock.tryLock()) calls++;", True),
        ("lock.writeLock().lock(); calls++; lock.writeLock().unlock();", False),
        ("synchronized (this) { all.forEach(a -> calls++); }", False),
        ("step0();", True),
        ("synchronized (this) { step0(); }", False),
    ],
)
def test_locks(body, is_reported):
    steps = " ".join(f"private void step{at}() {{ step{at + 1}(); }}" for at in range(20))
    code = f"@Service class Shop {{ int calls; public void run() {{ {body} }} {steps} "
    code += "private void step20() { calls++; } }"

    assert len(scan("shared-mutable-state", {"Shop.java": code})) == is_reported


@pytest.mark.parametrize(
    ("before", "attempt", "after", "is_reported"),
    [
        ("pass", "return parse(text)", "return guess(text)", False),
        ("size = None", "size = measure()", "if not size:\n  size = guess()", False),
        ("size = 10", "size = int(text)", "draw(size)", False),
        ("pass", "text = normalize(text)", "draw(text)", False),
        ("size = None", "size = measure()", "draw(size)", True),
        ("pass", "charge(text)", "return True", True),
        ("paid = False", "charge(text); paid = True", "ship()", True),
        ("pass", "return charge(text)", "", True),
    ],
)
def test_an_empty_handler_with_a_fallback(before, attempt, after, is_reported):
    code = f"def run(text):\n {before}\n try:\n  {attempt}\n except Exception:\n  pass\n {after}\n"

    assert len(scan("python-swallowed-exception", {"shop.py": code})) == is_reported


def test_a_dialog_that_the_user_cancels_is_no_failure():
    code = "async function drop(id) { try { await message.confirm('Sure?'); await api.drop(id) } catch {} }"

    assert scan("js-swallowed-exception", {"shop.ts": code}) == []
    assert len(scan("js-swallowed-exception", {"shop.ts": code.replace("confirm", "show")})) == 1


@pytest.mark.parametrize(
    ("body", "is_reported"),
    [
        ("outer: for (A a : all) { for (B b : a.parts) { all.remove(a); break outer; } }", False),
        ("for (A a : all) { for (B b : a.parts) { all.remove(a); break; } }", True),
        ("for (A a : all) { all.remove(a); if (a.last) return; else break; }", False),
    ],
)
def test_a_change_counts_if_another_turn_follows(body, is_reported):
    code = f"class Shop {{ void run(List<A> all) {{ {body} }} }}"

    assert len(scan("java-changed-while-iterated", {"Shop.java": code})) == is_reported


def test_a_prompt_is_followed_through_any_number_of_helpers_and_through_recursion():
    steps = " ".join(f"String s{at}(Map<String, Object> m) {{ return s{at + 1}(m); }}" for at in range(40))
    code = f"""class Shop {{
        String ask() {{ return s0(Map.of("name", 1)); }} {steps}
        String s40(Map<String, Object> m) {{ return new PromptTemplate(text(3)).render(m); }}
        String text(int n) {{ return n > 0 ? text(n - 1) : "Hello {{user}}"; }}
    }}"""

    assert {(each.line, each.subject) for each in scan("prompt-variable-missing", {"Shop.java": code})} == {
        (2, "user")
    }


def test_a_copier_is_known_through_any_number_of_wrappers():
    files = {
        f"Wa{at}.java": f"class Wa{at} {{ static <T> void fill(Object a, T b) {{ Wa{at + 1}.fill(a, b); }} }}"
        for at in range(6)
    }
    files["Wa6.java"] = """import org.springframework.beans.BeanUtils;
        class Wa6 { static <T> void fill(Object from, T to) { BeanUtils.copyProperties(from, to); } }"""
    files["Shop.java"] = """@Data class Order { Long total; } @Data class OrderVO { String total; }
        class Shop { void show(Order order) { Wa0.fill(order, new OrderVO()); } }"""

    assert [each.subject for each in scan("copy-type-mismatch", files)] == ["total"]
