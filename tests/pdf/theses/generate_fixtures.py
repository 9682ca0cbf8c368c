"""Typeset the fictional, model-written test theses.

Usage: python tests/pdf/theses/generate_fixtures.py BATCH [NAME...]

Needs pdflatex, LibreOffice, qpdf, pdftoppm and tesseract. BATCH.toml holds the layouts and texts.toml the
shared texts. The PDFs and their expected fields (expected.jsonl) are written to the directory BATCH.
"""

import json
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

FIXTURE_DIRECTORY = Path(__file__).parent
SHARED_TEXTS = tomllib.loads((FIXTURE_DIRECTORY / "texts.toml").read_text(encoding="utf-8"))


def expand_placeholders(source, fields):
    """Replace each @name@ in `source` with `fields[name]`, and @name*3@ with three copies."""

    def expand_match(match):
        return "\n\n".join([expand_placeholders(fields[match[1]], fields)] * int(match[2] or 1))

    return re.sub(r"@(\w+)(?:\*(\d+))?@", expand_match, source)


def run_command(*command, working_directory):
    process = subprocess.run(
        command, cwd=working_directory, capture_output=True, encoding="utf-8", errors="replace"
    )
    if process.returncode:
        sys.exit(process.stdout[-1500:] + process.stderr)


def typeset_thesis(name, thesis, output_directory):
    fields = SHARED_TEXTS | thesis
    if "latex" in thesis:
        (output_directory / f"{name}.tex").write_text(
            expand_placeholders(thesis["latex"], fields), encoding="utf-8"
        )
        for _ in range(2):
            run_command(
                "pdflatex", "-interaction=nonstopmode", f"{name}.tex", working_directory=output_directory
            )
    else:
        (output_directory / f"{name}.html").write_text(
            expand_placeholders(SHARED_TEXTS["html"], fields), encoding="utf-8"
        )
        options = ["--headless", f"-env:UserInstallation={(output_directory / 'profile').as_uri()}"]
        options += ["--infilter=HTML (StarWriter)", "--convert-to", "pdf"]
        run_command("soffice", *options, f"{name}.html", working_directory=output_directory)
    return create_ocr_pdf(name, output_directory) if thesis.get("scan") else output_directory / f"{name}.pdf"


def create_ocr_pdf(name, output_directory):
    """Create a PDF with only the OCR text layer of a scan, because page images would make the file large."""
    run_command("pdftoppm", "-r", "150", "-gray", f"{name}.pdf", name, working_directory=output_directory)
    image_names = sorted(path.name for path in output_directory.glob(f"{name}-*.pgm"))
    (output_directory / "pictures.txt").write_text("\n".join(image_names), encoding="utf-8")
    options = ["-l", "deu+eng", "--dpi", "150", "-c", "textonly_pdf=1", "pdf"]
    run_command("tesseract", "pictures.txt", name, *options, working_directory=output_directory)
    return output_directory / f"{name}.pdf"


def build_expected_record(name, thesis):
    def get_normalized_text(field):
        return " ".join(expand_placeholders(thesis.get(field, ""), SHARED_TEXTS).split()) or None

    return {
        "file": f"{name}.pdf",
        "title": thesis["title"],
        "author": thesis["author"],
        "supervisor": next(iter(thesis["supervisors"]), None),
        "supervisors": thesis["supervisors"],
        "abstract_en": get_normalized_text("abstract_en"),
        "abstract_de": get_normalized_text("abstract_de"),
        "keywords": thesis.get("keywords", []),
        "dois": SHARED_TEXTS["dois"] if thesis.get("cites", True) else [],
    } | {field: thesis[field] for field in ("degree", "student_id", "year") if field in thesis}


def main(batch, *names):
    theses = tomllib.loads((FIXTURE_DIRECTORY / f"{batch}.toml").read_text(encoding="utf-8"))
    batch_directory = FIXTURE_DIRECTORY.resolve() / batch
    batch_directory.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary_directory:
        for name in names or theses:
            pdf_path = typeset_thesis(name, theses[name], Path(temporary_directory))
            qpdf_options = theses[name].get("protection", ["--deterministic-id"])
            run_command(
                "qpdf",
                "--object-streams=generate",
                *qpdf_options,
                pdf_path,
                batch_directory / pdf_path.name,
                working_directory=temporary_directory,
            )
    lines = [json.dumps(build_expected_record(*item), ensure_ascii=False) + "\n" for item in theses.items()]
    (batch_directory / "expected.jsonl").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
