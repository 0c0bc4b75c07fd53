"""The choice of language, and the translation of messages, notes and the starter's text."""

from playwright.sync_api import expect

FORMAT_EXAMPLES = """async () => {
  const { formatMessage } = await import("/static/shared/messages.js");
  const { translateNote } = await import("/static/shared/result-text.js");
  const ambiguity = { code: "ambiguous_photo", values: ["Coffee: rust or mine"] };
  return [
    ...[1, 12345].map((count) => formatMessage("measure.leaf_count", { count })),
    translateNote([ambiguity, { code: "missing_value", values: [950.5] }], "English"),
    translateNote([ambiguity, { code: "from_a_newer_release", values: [] }], "English"),
  ];
}"""


def test_pages_follow_the_browser_until_a_language_is_chosen(session):
    page = session.page
    page.add_init_script("Object.defineProperty(navigator, 'languages', {value: ['de', 'pt-BR', 'en']})")
    session.open_path()
    expect(page.get_by_role("heading", level=1)).to_have_text("O que há de errado com esta folha?")
    expect(page.locator("html")).to_have_attribute("lang", "pt")
    expect(page.get_by_text("feita por um modelo de linguagem")).to_be_visible()
    one, many, note, fallback = page.evaluate(FORMAT_EXAMPLES)
    assert (one, many, fallback) == ("1 folha", "12.345 folhas", "English")
    assert note.startswith("Pode ser Café: ferrugem ou mine.") and "950,5 nm" in note
    page.get_by_label("Idioma").select_option("en")
    expect(page.locator("html")).to_have_attribute("lang", "en")
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("What is wrong with this leaf?")
    expect(page.locator(".language-switch small")).to_be_hidden()
