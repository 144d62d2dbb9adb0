"""The block in which a model reasons before it answers."""

import re

_OPEN = r"<(?:\w+:)?(?:think|thinking|thought|reasoning)>|\[THINK\]"
_CLOSE = r"</(?:\w+:)?(?:think|thinking|thought|reasoning)>|\[/THINK\]"
_TAG = re.compile(f"({_OPEN})|{_CLOSE}")
_EMPTY_AT_END = re.compile(rf"(?:{_OPEN})\s*(?:(?:{_CLOSE})\s*)?$")


def open_tag(text: str) -> str:
    """Of the block in which the text ends, if it ends in one."""
    return "".join(_TAG.findall(text)[-1:])


def closing(tag: str) -> str:
    return f"\n{tag[0]}/{tag[1:]}\n\n"


def after_reasoning(answer: str) -> str:
    return re.split(_CLOSE, answer)[-1].strip()


def leading_into(prompt: str, answer: str) -> str:
    """The prompt, without a block of its own where the answer brings one."""
    if not (first := _TAG.search(answer)):
        return prompt
    block = _EMPTY_AT_END.search(prompt)
    bare = prompt[: block.start()] if block else prompt
    # An answer that only closes its block was written after a prompt that opens it.
    return bare if first[1] else f"{bare}{first[0].replace('/', '', 1)}\n"
