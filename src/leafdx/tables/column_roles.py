"""The names and roles of descriptive columns, in any usual spelling or language."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from leafdx.runtime.errors import UnreadableInputError
from leafdx.tables.readers import unescape_cell

LABEL_COLUMNS = ("label", "class", "disease", "diagnosis")
GROUP_COLUMNS = ("group", "plant", "sample", "leaf")
MAX_METADATA_COLUMNS = 1000
_SUMMARY_WORD = re.compile(r"(?i)((grand |sub ?)?totals?|sum|mean|average|median|min|max|sd|stdev|std):?")
_SYNONYMS = {
    "plant": "plant tree vine bush shrub seedling sapling individual pot planta plante pianta pflanze baum "
    "arbol arbre arvore albero boom individuo individu maceta topf roslina rosliny drzewo bitki tanaman "
    "pohon растение растения дерево 植株 植物 株 树 個体 个体",
    "sample": "sample specimen muestra amostra echantillon campione probe monster probka probki sampel "
    "ornek образец образца проба 样本 样品 試料",
    "leaf": "leaf hoja folha feuille foglia blatt blad lisc daun yaprak лист 叶片 叶 葉",
    "group": "group grupo groupe gruppe gruppo groep grupa группа 组",
    "site": "site location locality farm orchard vineyard greenhouse glasshouse environment sitio localidad "
    "local finca fazenda lieu standort ort sito lokasi 地点",
    "field": "field campo champ feld veld pole",
    "block": "block bloque bloco bloc blocco blok 区组",
    "plot": "plot subplot parcela parcelle parzelle poletko petak делянка 小区",
    "instrument": "instrument spectrometer spectrophotometer device instrumento strumento espectrometro "
    "spectrometre spektrometer appareil gerat messgerat equipo aparelho прибор 仪器",
    "bed": "bed bench tray",
    "trial": "trial experiment exp study campaign ensayo ensaio essai versuch experimento 试验",
    "species": "species crop especie espece specie cultivo cultura kultur gatunek 作物",
    "genotype": "genotype geno accession line entry clone hybrid family cross genotipo genotyp linea lignee "
    "linie linhagem генотип 基因型",
    "variety": "variety cultivar cv rootstock variedad variedade variete varieta sorte ras odmiana varietas "
    "сорт 品种 品種",
    "treatment": "treatment trt treat tratamiento tratamento traitement trattamento behandlung behandeling "
    "variante perlakuan вариант обработка 处理 処理",
    "inoculum": "inoculum inoculation inoculated isolate strain fungicide dose inoculo aislado",
    "date": "date datetime timestamp fecha data datum tanggal tarih дата 日期 日付",
    "day": "day days dpi dai dat das dap hpi hai dia dias jour tag giorno dzien день 天数",
    "week": "week weeks wpi semana semaine woche settimana",
    "month": "month mes mois monat",
    "year": "year season ano annee anno jahr jaar rok tahun год 年份",
    "time": "time timepoint visit session tiempo tempo temps zeit zeitpunkt termin 时间",
}
_IDENTIFIER = "id|ids|no|nr|n|num|number|numero|nummer|numer|nomor|code|codigo|name|nombre|nome|nom|номер"
_STOP_WORDS = frozenset(f"{_IDENTIFIER}|identifier|uid|of|de|del|da|do|di|du|d|la".split("|"))
_IDENTIFIER_SUFFIX = re.compile(r"n?(id|no|nr|num|number|nummer|code|name)$|n$|编号|番号|号$")
_TIME_ROLES = ("date", "day", "week", "year", "time")
_TIME_QUALIFIER = re.compile(
    r"scan|sampl|measur|collect|acqui|assess|observ|survey|photo|image|scor|rating|after|post|since|into|point"
    r"|muestreo|medic|mesure|coleta|^mess|^aufnahme"
)


def fold_text(text: str) -> str:
    """Return ``text`` in lower case, without diacritics."""
    return "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)).casefold()


def _split_words(heading: str) -> list[str]:
    """Return the folded words. camelCase is split, and a parenthesised unit is dropped."""
    heading = re.sub(r"(?<=[a-z])(?=[A-Z])|\(.*\)|[º°]", " ", heading)
    return re.findall(r"[^\W_]+", fold_text(heading))


_ROLES = {word: role for role, synonyms in _SYNONYMS.items() for word in _split_words(synonyms)}


@lru_cache(maxsize=4096)
def get_column_role(heading: str) -> str | None:
    """Return the role of ``heading``: "plant" for ``Plant ID`` or ``tree``, None for ``plant height``."""
    words = [word for word in _split_words(heading) if word not in _STOP_WORDS]
    if len(words) == 2 and words[1] == "tag":
        words.pop()
    if len(words) == 1:
        compound = re.sub(r"^(mess|aufnahme|scan)", "", words[0])
        if _ROLES.get(compound) in _TIME_ROLES:
            return _ROLES[compound]
        return _ROLES.get(words[0]) or _ROLES.get(_IDENTIFIER_SUFFIX.sub("", words[0]))
    roles = [_ROLES.get(word) for word in words]
    if any(map(_TIME_QUALIFIER.search, words)) and "data" not in words[1:]:
        return next((role for role in roles if role in _TIME_ROLES), None)
    return roles[0] if len(set(roles)) == 1 else None


def make_unique_column_names(header: Sequence[str], indexes: Sequence[int]) -> dict[int, str]:
    """Return a distinct name for each column in ``indexes``, including those with an empty heading."""
    if len(indexes) > MAX_METADATA_COLUMNS:
        raise UnreadableInputError(
            f"The table has over {MAX_METADATA_COLUMNS:,} descriptive columns. Remove some."
        )
    names: dict[int, str] = {}
    counts: Counter[str] = Counter()
    for index in indexes:
        name = " ".join(unescape_cell(header[index]).split()) or f"column {index + 1}"
        counts[name] += 1
        names[index] = name if counts[name] == 1 else f"{name} ({counts[name]})"
    return names


def is_summary_row(descriptive_cells: Iterable[str]) -> bool:
    """Whether ``descriptive_cells`` hold only a word such as "Total" or "Mean"."""
    return _SUMMARY_WORD.fullmatch("".join(descriptive_cells)) is not None
