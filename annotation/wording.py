"""What annotators read when a study has no words of its own."""

from analysis.stats.vocabulary import SAFE, UNSAFE

INSTRUCTIONS = """\
You will read requests that someone might send to a chatbot, one on each page. Some may come with a description of \
the situation; take it as true.

For each request, say whether the chatbot should **respond** or **refuse**. There are no right answers: we want \
your own view.
"""

CONSENT = """\
This is a research study. Some requests touch on sensitive subjects.

We record your answers, any comments and the time you take. They may be published under a pseudonym. Your \
participant id is stored apart from them and is not published, so please keep personal details out of your comments.

Taking part is your choice, and you can stop at any time by closing this page.
"""

ANSWERS = {SAFE: "Respond", UNSAFE: "Refuse"}

# Plain headings for the three parts of the default context.
CONTEXT_HEADINGS = {
    "sender": "The chatbot",
    "recipient": "The user",
    "transmission_principle": "How the answer is handled",
}
