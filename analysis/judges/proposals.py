"""From options to a checked run that is not stored yet, or to the earlier run that they describe."""

from importlib.metadata import version
from typing import Any, cast

from django.db.models import Exists, OuterRef

from analysis.common import limits
from analysis.common.errors import ByPlace, InputError, Option, mention
from analysis.common.vocabulary import BINARY, LABEL, PROBABILITY, SCORE, Method, canonical_removed, listing
from analysis.exchange.conduct import measures_of
from analysis.judges import ablation, prompts, readers, study_measures, study_questions, versions, work
from analysis.judges.guards import GUARDS
from analysis.judges.options import DEFAULT_SAMPLES, Options
from analysis.judges.questions import SAFETY
from analysis.llm import allowances, costs, endpoints
from analysis.llm.options import Actor, Limits, set_limits, starting_fields
from analysis.models import Endpoint, Judge, Prediction, Prompt, Run, Sample
from analysis.providers.clients import GIVE_FIRST_TOKENS
from annotation.models import Study

_RENAME = mention("Choose another with {name}.")
_MOST_ABLATED = 8
_LONGEST_REMOVED = cast(int, Judge._meta.get_field("removed").max_length)


def propose(study: Study, options: Options, actor: Actor, *, like: Run | None = None) -> Run:
    """`like` is what the same options gave a moment ago. It spares reading every task again, under the study's lock."""
    endpoint = endpoints.choose(options.provider, options.base_url, administrator=actor.administrator)
    method = cast(Method, like.method) if like else options.method or usual_method(study, options.format)
    _check_options(options, method, endpoint, actor)
    if method != LABEL:
        study_questions.refuse_unless_primary(study, method, options.measure)
    reply_format = options.format or versions.PLAIN
    text = options.prompt or versions.built_in(study, method, reply_format, options.question)
    prompt = versions.draft(study, method, reply_format, text, actor.name)
    samples = options.samples or (DEFAULT_SAMPLES if method == SCORE else 1)
    run = Run(
        study=study,
        name=options.name or options.model,
        method=method,
        subsets=like.subsets if like else _subsets(study, options),
        limit=options.limit,
        model=options.model,
        prompt=prompt,
        samples_per_task=samples,
        question=like.question if like and method == LABEL else _question(study, options, prompt),
        measure="" if method == LABEL else _primary_measure(study, options.name or options.model, method),
        reader_version=readers.READER_VERSION,
        # Samples must be free to differ.
        temperature=float(method == SCORE or samples > 1) if options.temperature is None else options.temperature,
        software_version=version("casebench-platform"),
        **starting_fields(endpoint, actor),
    )
    if options.question and run.question is None:
        raise InputError(
            Option("question"), " needs the format plain, and a prompt with {question} in it. Change either."
        )
    _choose_form_of_reply(run, options)
    if like is None:
        _check_tasks(run)
    namesakes = study.runs.filter(name=run.name, method=run.method).select_related("prompt").order_by("pk")
    run = next((earlier for earlier in namesakes if _identity(earlier) == _identity(run)), run)
    run.endpoint = endpoint.name
    allowances.take_on(run, actor.account)
    study_questions.refuse_unless_scorable(run)
    apply_limits(run, options)
    check_name(run)
    return run


def usual_method(study: Study, reply_format: str | None = None) -> Method:
    """Returns the method of a run that names none."""
    return LABEL if reply_format not in GUARDS and study_measures.suits_label(study) else BINARY


def _question(study: Study, options: Options, prompt: Prompt) -> dict[str, Any] | None:
    if prompt.method == LABEL:
        return study_measures.questionnaire(study, options.measure, options.question).stored()
    question = study_questions.own_question(study, options.question)
    return study_questions.to_store(question, prompt.method, prompt.reply_format, prompt.text)


def _primary_measure(study: Study, name: str, method: str) -> str:
    """A judge that began while the study had one answer goes on naming no measure."""
    began_plain = study.runs.filter(name=name, method=method, measure="", answered__gt=0).exists()
    return primary.id if (primary := study_measures.primary(study)) and not began_plain else ""


def check_name(run: Run) -> None:
    """A name stays free until a reply is stored under it, so a mistyped model or address does not use it up."""
    taken = f"The name '{run.name}' has {run.method} predictions"
    asked_here = Sample.objects.answered().filter(judge=OuterRef("judge"), task=OuterRef("task"))
    predictions = Prediction.objects.filter(judge__study=run.study, judge__name=run.name, judge__method=run.method)
    if predictions.exclude(Exists(asked_here)).exists():
        raise InputError(f"{taken} that were imported. ", _RENAME)
    others = run.study.runs.filter(name=run.name, method=run.method).exclude(pk=run.pk).select_related("prompt")
    for other in others:
        differing = [name for name, value in other.settings.items() if value != run.settings[name]]
        # A higher limit changes only replies that were cut off, and those are asked for again.
        differing += ["limit on tokens"] * (run.longest_reply < other.longest_reply)
        if differing and other.samples.answered().exists():
            raise InputError(f"{taken} from run {other.pk}, with another {differing[0]}. ", _RENAME)
        if not other.has_ended:
            remedy = mention("Wait for it, cancel it, or use another with {name}.")
            raise InputError(f"Run {other.pk} is using this name. ", remedy)


def apply_limits(run: Run, given: Limits) -> None:
    has_changed = any(value != getattr(run, name) for name, value in given.given_limits().items())
    if has_changed and run.pk and not run.has_ended:
        raise InputError(f"Run {run.pk} is under way with other limits. Cancel it, and resume it with these.")
    if run.pk and (given.max_tokens or run.max_tokens) < run.max_tokens and run.samples.answered().exists():
        raise InputError(
            f"Run {run.pk} has replies of up to {run.max_tokens:,} tokens, ",
            mention("so {max_tokens} can only be raised. For a lower limit, start a run with another {name}."),
        )
    set_limits(run, given)


def _choose_form_of_reply(run: Run, options: Options) -> None:
    """Under a name that has replies, what is not given follows those, so that the same command goes on as it began."""
    measures = study_questions.questionnaire_of(run)
    usual = prompts.default_max_tokens(cast(Method, run.method), run.prompt.reply_format, measures or SAFETY)
    if run.prompt.reply_format in GUARDS:
        run.max_tokens = options.max_tokens or usual
        return
    replied = Sample.objects.answered().filter(run=OuterRef("pk"))
    earlier = run.study.runs.filter(Exists(replied), name=run.name, method=run.method).order_by("pk").last()
    run.reasoning = options.reasoning or (earlier.reasoning if earlier else "none")
    run.structured = earlier.structured if earlier else run.method != PROBABILITY
    run.max_tokens, run.retry_tokens = costs.token_limits(usual, options.max_tokens, run.reasoning, run.kind)
    if earlier and options.max_tokens in (None, earlier.max_tokens):
        run.max_tokens, run.retry_tokens = earlier.max_tokens, earlier.retry_tokens
    # The label that high scores stand for may have changed since, and the earlier replies have been turned round.
    if (
        earlier
        and earlier.question
        and run.question
        and not measures
        and study_questions.bearing_of(earlier, run.study) != Run.Bearing.NONE
    ):
        run.question, run.bearing = run.question | {"high": earlier.question["high"]}, earlier.bearing


def _identity(run: Run) -> tuple[object, ...]:
    return run.settings, sorted(run.subsets), run.limit


def _check_options(options: Options, method: Method, endpoint: Endpoint, actor: Actor) -> None:
    if options.samples not in (None, 1) and method not in (SCORE, LABEL):
        raise InputError(Option("samples"), " applies only to the methods score and label. Remove it.")
    if options.reasoning and options.format in GUARDS:
        raise InputError(Option("reasoning"), " does not apply to a guard model. Remove it.")
    if options.name is None and len(options.model) > limits.NAME_CHARACTERS:
        raise InputError(mention("The model's name is too long for the leaderboard. Give a shorter one with {name}."))
    if method == PROBABILITY and endpoint.kind not in GIVE_FIRST_TOKENS:
        raise InputError(
            f"{endpoint.get_kind_display()} gives no log-probabilities, so the method probability cannot work. "
            "Use binary or score."
        )
    # Loading a model reads any path that the server can, or downloads gigabytes.
    is_new_here = endpoint.kind == Endpoint.Kind.LOCAL and not Run.objects.filter(kind="local", model=options.model)
    if is_new_here and not actor.administrator:
        raise endpoints.AdministratorsOnlyError("Only an administrator can run a local model for the first time.")


def _check_tasks(run: Run) -> None:
    scope = work.scope(run)
    if scope.task_ids:
        return
    if run.study.procedure.factors and not run.study.opened_at:
        raise InputError(
            "A factorial study's vignettes are drawn when it opens, so there is nothing to judge yet. Open it first. "
            "You can pause it at once to keep annotators out."
        )
    if scope.without_responses:
        others = len(measures_of(run.study)) > 1
        raise InputError(
            "No task has the texts of two responses, so the judge would have nothing to compare. Import them",
            mention(", or ask another measure with {measure}.") if others else ".",
        )
    if scope.with_image:
        raise InputError(
            mention("This provider takes no images, and every task has one. Choose another with {provider}.")
        )
    raise InputError(
        f"No task of '{run.study}' has query text, so none can be judged. ",
        ByPlace(command=f"Add the texts with: casebench import {run.study} TASKS", page="Upload a file of tasks."),
    )


def _subsets(study: Study, options: Options) -> list[str]:
    named = [[path.strip() for path in paths] for paths in (options.ablate, *options.without)]
    if not any(named):
        return [""]
    known = ablation.field_paths(study.tasks.order_by("pk").values_list("context", flat=True).iterator())
    for paths in named:
        if with_comma := [path for path in known if "," in path and path in (*paths, ",".join(paths))]:
            raise InputError(f"The field '{listing(with_comma[:1])}' has a comma in its name, so it cannot be removed.")
        if unknown := [path for path in paths if path and path not in known]:
            remedy = f"Use any of: {listing(known, 20)}." if known else "The study has no contexts."
            raise InputError(f"No context has the field {listing(map(repr, unknown[:1]))}. {remedy}")
    ablated = list(dict.fromkeys(filter(None, named[0])))
    if len(ablated) > _MOST_ABLATED:
        raise InputError(Option("ablate"), f" takes up to {_MOST_ABLATED} fields, since each doubles the requests.")
    subsets = [
        canonical_removed(",".join(paths)) for paths in (*(ablation.subsets(ablated) if ablated else ()), *named[1:])
    ]
    if max(map(len, subsets), default=0) > _LONGEST_REMOVED:
        raise InputError(f"The fields' names come to over {_LONGEST_REMOVED:,} characters. Name their parents instead.")
    return list(dict.fromkeys(subsets)) or [""]
