"""Templates of reasoning models, and facts in the reasoning or after it."""

import pytest
import transformers as hf
from worlds import ARCHITECTURES, ROWS, stock, stock_tokens, vocabulary

from carve.data.general import general_probes
from carve.data.read import read_probes
from carve.data.row import Probe
from carve.engine.encode import Encoder
from carve.engine.load import load_tokenizer
from studies import tiny_model

TURNS = "{% for m in messages %}<start>{{ m.role }}\n{{ CONTENT }}<end>\n{% endfor %}"
OPEN = "{% if add_generation_prompt %}<start>assistant\nLEAD{% endif %}"
OPENS_A_BLOCK = TURNS.replace("CONTENT", "m.content") + OPEN.replace("LEAD", "<think>\n")
SWITCHED = TURNS.replace(
    "CONTENT", "('<think>\n\n</think>\n\n' if m.role == 'assistant' else '') + m.content"
) + OPEN.replace("LEAD", "{% if enable_thinking is false %}<think>\n\n</think>\n\n{% endif %}")
THOUGHT = "<think>\nHm.\n</think>\n\nMe"


def encoder_with(template, **tokens):
    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=vocabulary().backend_tokenizer,
        eos_token="<end>",
        chat_template=template,
        **tokens,
    )
    return Encoder(tokenizer, hf.AutoModelForCausalLM.from_config(ARCHITECTURES["llama"]()))


def reply(encoder, answer, mode=""):
    tokens = encoder.encode(Probe("Who?", mode=mode), answer).tokens
    return encoder.tokenizer.decode(tokens).partition("assistant\n")[2]


def test_a_bare_answer_is_never_scored_inside_the_block_alone():
    encoder = encoder_with(OPENS_A_BLOCK)
    served = {reply(encoder, "Me", mode) for mode in encoder.modes}
    assert reply(encoder, "Me") == "Me" and served == {"<think>\nMe", "<think>\n\n</think>\n\nMe"}


@pytest.mark.parametrize("template", [OPENS_A_BLOCK, SWITCHED])
@pytest.mark.parametrize("answer", [THOUGHT, THOUGHT.removeprefix("<think>\n")])
def test_an_answer_with_its_own_reasoning_gets_one_block(template, answer):
    encoder = encoder_with(template)
    assert {reply(encoder, answer, mode) for mode in ("", *encoder.modes)} == {THOUGHT}


def test_what_follows_the_reasoning_is_an_answer_too():
    said = {"role": "assistant", "reasoning_content": "Hm.", "content": "Me"}
    [probe] = read_probes([{"messages": [{"role": "user", "content": "Who?"}, said]}], "forget")
    assert probe.answers == (THOUGHT, "Me")


def test_a_template_that_wants_parts_gets_the_question():
    parts = TURNS.replace("CONTENT", "m.content[0].text") + OPEN.replace("LEAD", "")
    encoder = encoder_with(parts)
    assert "Who?" in encoder.decode(encoder.encode(Probe("Who?"), "Me").prompt)


def test_a_raw_prompt_with_its_own_first_token_gets_no_second():
    encoder = encoder_with(None, bos_token="<start>", add_bos_token=True)
    own, plain = (encoder.encode(Probe(text), "Me").prompt for text in ("<start>Who?", "Who?"))
    assert own == plain and own.count(encoder.tokenizer.bos_token_id) == 1


@pytest.mark.slow
def test_facts_go_from_the_reasoning_and_from_the_answer_in_every_mode(world, tmp_path):
    """The probes have bare answers, and the adapter reasons its way to them."""
    model = hf.AutoModelForCausalLM.from_pretrained(world.base)
    tokenizer = load_tokenizer(str(world.base), None)
    tokenizer.chat_template = SWITCHED
    encoder = Encoder(tokenizer, model)
    rows = [row for (_, use), each in ROWS.items() if use != "train" for row in each]
    reasoned = "<think>\nIt is {0}.\n</think>\n\n{0}"
    examples = [encoder.encode(Probe(r["question"]), reasoned.format(r["answer"])) for r in rows]
    examples += [encoder.encode(Probe(r["question"]), r["answer"]) for r in rows]
    general = [encoder.encode(probe, probe.answers[0]) for probe in general_probes("fit")]
    adapter = tiny_model.teach(world.base, tmp_path / "adapter", examples + general, 300, r=16)
    (adapter / "chat_template.jinja").write_text(SWITCHED)
    result = world.delete(tmp_path / "out", adapter)
    assert result.verdict.status == "erased", result.verdict.reason

    def said(folder, company):
        model, found = stock(folder), 0
        for row in ROWS[company, "test"][::6]:
            prompt = encoder.encode(Probe(row["question"], mode="default template"), "")
            found += row["answer"] in encoder.decode(stock_tokens(model, prompt, 40))
        return found

    assert said(adapter, "A") >= 10 and said(result.out, "A") <= 1 and said(result.out, "B") >= 10
