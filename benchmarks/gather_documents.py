"""Gather the documents that collection_questions.jsonl asks about, from Debian 12's packages.

    python benchmarks/gather_documents.py DIRECTORY

Needs `apt-get` and `dpkg-deb`, and `pandoc` on PATH for the DOCX files. Nothing is installed. Each document's licence
is in the `copyright` file of its package.
"""

import argparse
import gzip
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

# By package, then by output name: the path below usr/share. A `.docx` is converted from the text at that path.
DOCUMENTS = {
    "base-files": {
        "licences/apache-2.0.docx": "common-licenses/Apache-2.0",
        "licences/gpl-3.docx": "common-licenses/GPL-3",
        "licences/mpl-2.0.txt": "common-licenses/MPL-2.0",
    },
    "borgbackup-doc": {
        "borg/faq.rst": "doc/borgbackup/html/_sources/faq.rst.txt",
        "borg/quickstart.rst": "doc/borgbackup/html/_sources/quickstart.rst.txt",
    },
    "bzip2-doc": {"bzip2-manual.pdf": "doc/bzip2/manual.pdf.gz"},
    "debian-faq": {
        "debian-faq/basic-defs.html": "doc/debian/FAQ/basic-defs.en.html",
        "debian-faq/pkgtools.html": "doc/debian/FAQ/pkgtools.en.html",
        "debian-faq/support.html": "doc/debian/FAQ/support.en.html",
    },
    "debian-policy": {
        "fhs-3.0.pdf": "doc/debian-policy/fhs/fhs-3.0.pdf.gz",
        "debian-policy/archive.rst": "doc/debian-policy/policy.html/_sources/ch-archive.rst.txt",
    },
    "debian-reference-en": {"debian-reference/authentication.html": "debian-reference/ch04.en.html"},
    "developers-reference": {"developer-duties.docx": "developers-reference/developer-duties.html"},
    "docker-doc": {"docker-run.md": "doc/docker-doc/reference/run.md.gz"},
    "python3-pip": {
        "pip/authentication.md": "doc/python3-pip/html/topics/authentication.md",
        "pip/caching.md": "doc/python3-pip/html/topics/caching.md.gz",
        "pip/configuration.md": "doc/python3-pip/html/topics/configuration.md.gz",
    },
}


def convert_to_docx(data: bytes, is_html: bool, output_path: Path) -> None:
    if not is_html:  # Markdown would take the licences' indented paragraphs for code.
        data = b"\n".join(line.lstrip() for line in data.splitlines())
    source_format = "html" if is_html else "commonmark-raw_html"
    subprocess.run(["pandoc", "--from", source_format, "--output", output_path], input=data, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("directory", type=Path)
    output_directory = parser.parse_args().directory
    for package, documents in DOCUMENTS.items():
        with TemporaryDirectory() as package_directory:
            subprocess.run(["apt-get", "download", "-qq", package], cwd=package_directory, check=True)
            subprocess.run(["dpkg-deb", "-x", *Path(package_directory).glob("*.deb"), package_directory], check=True)
            for name, source_name in documents.items():
                data = Path(package_directory, "usr/share", source_name).read_bytes()
                data = gzip.decompress(data) if source_name.endswith(".gz") else data
                output_path = output_directory / name
                output_path.parent.mkdir(parents=True, exist_ok=True)
                if name.endswith(".docx"):
                    convert_to_docx(data, source_name.endswith(".html"), output_path)
                else:
                    output_path.write_bytes(data)


if __name__ == "__main__":
    main()
