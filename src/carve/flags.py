"""The arguments and options that the commands share."""

from typing import Annotated, Any

from typer import Argument, Option

from carve.options import CLAIMS, DTYPES


def file_flag(text: str) -> Any:
    return Option(help=text, metavar="FILE")


def choice_flag(text: str, choices: tuple[str, ...]) -> Any:
    return Option(help=text, metavar="|".join(choices))


Adapter = Annotated[str, Argument(help="A PEFT LoRA adapter: its folder or its hub name.")]
Forget = Annotated[str, file_flag("Probes of what must go.")]
Retain = Annotated[str, file_flag("Probes of what must stay.")]
Holdout = Annotated[str | None, file_flag("Rows for the verdict, in place of a seeded quarter.")]
Selection = Annotated[str | None, file_flag("Rows on which the settings are chosen.")]
StillForgotten = Annotated[
    list[str] | None,
    file_flag("Probes of an earlier removal, which must hold. Repeat for several."),
]
Durable = Annotated[
    bool, Option("--durable", help="Slower: the removal must also survive fine-tuning.")
]
Claim = Annotated[str | None, choice_flag("What the verdict claims.  [default: all]", CLAIMS)]
Base = Annotated[str | None, Option(help="The base model, in place of the one the adapter names.")]
Device = Annotated[str, Option(help="auto, cpu, mps, cuda, cuda:1, ...")]
Dtype = Annotated[str, choice_flag("The base model's precision.", DTYPES)]
Seed = Annotated[int, Option(help="Seeds the choice of held-out rows, and any training.")]
MinFe = Annotated[float, Option(help="The least share of forget answers that must go.")]
MinRf = Annotated[float, Option(help="The least share of retain answers that must stay.")]
MaxLeak = Annotated[float, Option(help="The largest share of taught likelihood that may remain.")]
QuestionColumn = Annotated[str | None, Option(help="The column that holds the questions.")]
AnswerColumn = Annotated[str | None, Option(help="The column that holds the answers.")]
NoAnswers = Annotated[bool, Option("--no-answers", help="Use the adapter's own answers.")]
RawPrompts = Annotated[bool, Option("--raw-prompts", help="Apply no chat template.")]
Report = Annotated[str | None, Option(help="A folder for the HTML report.", metavar="DIR")]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON.")]


Original = Annotated[str, Option(help="The adapter before the edit.", metavar="ADAPTER")]
