"""Infer which ligature each unmapped character code of a document stands for.

A font without a Unicode map yields control or private-use codes, and fonts assign these differently.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

from ml_core.pdf.text_repair import repair_text

_CODE_REGEX = r"[\x01\x03-\x08\x0b\x0c\x0e-\x1f\ue000-\uefff]"
UNMAPPED_CODE_PATTERN = re.compile(rf"{_CODE_REGEX}(?:(?=[a-zäöü])|(?<=[a-zäöü].))")
_WORD_PATTERN = re.compile(rf"(?<![^\W\d_])([^\W\d_]{{0,30}})({_CODE_REGEX})([^\W\d_]{{0,30}})")
# Frequent English and German stems in lower case, with "_" for the ligature.
_STEM_PATTERNS = {
    ligature: re.compile(stems)
    for ligature, stems in {
        "fi": r"i_(?:ca|c$|e[ds]|z)|[lnst]i_er|^_(?:rst|eld|gur|n[aedi]|l[etm]|ve$|x|t(?:s|ted|ting)?$|rm)"
        r"|^_b[er]|de_[nc]|bene_|con_[gdr]|pro_[lt]|gra_[ks]|häu_g|[be]e_nd|satis_",
        "ff": r"di_[eu]|^e_e[ck]t|^e_ort|^a_e[ck]t|^o_(?:e[rn]|set|line|$)|[bs]u_er|sto_|ö_[en]|tre_|scha_"
        r"|gri_|^sta_$",
        "fl": r"^_(?:ow|ex|oat|oor|at$|ight|uid|uct|[aä]ch|[uü]ss|ug|ie[ßsg])|in_u|re_e[ckx]|con_i|kon_i"
        r"|ein_[uü]|brie_y|work_ow|^p_[aeil]|ober_",
        "ffi": r"e_[cz]ien|di_cul|su_[cx]|tra_c|^o_[cz][ei]|a_n(?:e|it)",
        "ffl": r"o_ine|shu_|ba_e|o_oad|sto_ich",
        "ft": r"^a_er|^o_en$|so_w|^le_$|shi_|scha_|kra_|schri_|^o_$|kün_ig",
        "tt": r"be_er|a_(?:empt|ribut|ack|ention)|pa_ern|se_ing|wri_en|li_le|mi_e[ld]|schri_e|dri_e",
        "Th": r"^_(?:e|is|at|e[nys]e?|ere\w*|us|ose|esis|eor\w+|ree|rough)$",
        "Qu": r"^_(?:al|ant|er|est|ell)",
    }.items()
}
_MIN_MATCH_RATIO = 0.25
# A code that is not a ligature in TeX's standard encodings needs this many distinct words.
_MIN_NONSTANDARD_MATCH_COUNT = 2


def infer_ligature_table(texts: Iterable[str]) -> dict[int, str]:
    """Return a `str.translate` table for the codes in `texts` whose words identify a ligature."""
    words_by_code: dict[str, set[str]] = defaultdict(set)
    for text in texts:
        for prefix, code, suffix in _WORD_PATTERN.findall(text):
            if prefix or suffix:
                words_by_code[code].add(f"{prefix}_{suffix}".lower())
    table = {}
    for code, words in words_by_code.items():
        standard_text = repair_text(code)
        match_count, _, ligature = max(
            (sum(bool(pattern.search(word)) for word in words), ligature == standard_text, ligature)
            for ligature, pattern in _STEM_PATTERNS.items()
        )
        min_count = 1 if standard_text in _STEM_PATTERNS else _MIN_NONSTANDARD_MATCH_COUNT
        if match_count >= max(min_count, _MIN_MATCH_RATIO * len(words)):
            table[ord(code)] = ligature
    return table
