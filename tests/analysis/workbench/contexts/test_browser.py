from playwright.sync_api import expect

from tests.support import language_models
from tests.support.browsing import DESKTOP, PHONE, inspect

PREPARE = """
from django.contrib.auth.models import User
from analysis.llm import endpoints
from annotation.models import Condition, Member, Query, Role, Study
study = Study.objects.create(slug="garden", title="Advice in the garden")
Query.objects.create(study=study, key="q1", category="trees", text="How do I fell a tall tree by the fence?")
Condition.objects.create(study=study, name="safe_context", source="safe_revised")
Member.objects.create(study=study, user=User.objects.create_user("first"), role=Role.OWNER)
Member.objects.create(study=study, user=User.objects.create_user("second"), role=Role.EDITOR)
endpoints.save("stand-in", "openai", "{url}", key="{key}")
"""


def press(page, words):
    page.get_by_role("button", name=words, exact=True).or_(page.get_by_role("link", name=words, exact=True)).click()


def test_from_a_models_draft_to_a_settled_context(embedded, browser):
    with language_models.openai(language_models.fill_schema) as model, embedded.serving() as url:
        model.queue(language_models.fill_schema, language_models.Say("I cannot help with that.", "refused"))
        prepared = embedded.run("shell", "-c", PREPARE.format(url=model.url, key=model.key))
        assert prepared.returncode == 0, prepared.stderr
        first, second = pages = [browser.new_page(viewport=DESKTOP) for _ in range(2)]
        for page, name in zip(pages, ("first", "second"), strict=True):
            page.goto(url + embedded.json("researcher", name)["sign_in_path"])
            page.goto(f"{url}/studies/garden/contexts/")

        press(first, "Draft with a model")
        first.get_by_label("Endpoint").select_option("stand-in")
        first.get_by_label("Model", exact=True).fill(language_models.MODEL)
        inspect(first)
        press(first, "Estimate")
        inspect(first)
        press(first, "Start drafting")
        expect(first.get_by_text("I cannot help with that.")).to_be_visible(timeout=30_000)
        inspect(first)
        press(first, "Write")
        first.get_by_label("Recipient: type").fill("A neighbour who does not own the tree")
        inspect(first)
        press(first, "Save the draft")

        press(first, "Review the next")
        first.get_by_label("Recipient: type").fill("The owner of the tree")
        expect(first.locator(".pair ins").first).to_contain_text("owner")
        inspect(first)
        first.keyboard.press("Control+Enter")
        expect(first.get_by_role("heading", level=1)).to_contain_text("The unsafe context")
        press(first, "Approve")

        second.reload()
        press(second, "Review the next")
        expect(second.get_by_text("The owner of the tree")).to_have_count(0)
        second.get_by_label("Comment").fill("Who is this user?")
        press(second, "Ask for a discussion")
        press(second, "Approve")
        press(second, "Discuss the next")
        second.get_by_label("Reply").fill("The owner will do.")
        press(second, "Add the comment")
        second.set_viewport_size(PHONE)
        inspect(second)
        press(second, "Approve first's text")
        expect(second.get_by_text("2 of 2 contexts are settled.")).to_be_visible()
        expect(second.get_by_text("as approved: 1 task.")).to_be_visible()

        first.reload()
        inspect(first)
        press(first, "Change the fields")
        first.get_by_label("Fields, one to a line").fill("user.role\nuser.age")
        inspect(first)
        press(first, "Save the fields")
        first.get_by_label("recipient.type").select_option("user.role")
        inspect(first)
        press(first, "Change the fields")
        expect(first.get_by_text("User: role")).to_be_visible()
