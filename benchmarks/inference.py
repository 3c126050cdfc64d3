"""Parsing through the command and the library, beside its peers."""

import os
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from tempfile import mkdtemp

from PIL import Image

from benchmarks.cases import CASES, Case
from benchmarks.peers import PaperStack, SegFormer
from benchmarks.timing import measure_seconds, print_comparison, run_command
from mhp.backends.base import predict_dense_outputs
from mhp.core.discovery import find_images
from mhp.core.image_io import read_image
from mhp.inference.parser import Parser
from mhp.output.directory import OutputDirectory


def time_parsing(directory: Path) -> None:
    balanced, segformer, build_paper_stack = Parser.load(), SegFormer(), cache(PaperStack)
    for case in CASES:
        paths = case.list_images(directory)
        balanced(paths[0])
        peers = {"SegFormer-B2": measure_seconds(partial(segformer.parse, paths[0], directory))}
        if not case.is_large:
            post_processor, stack = balanced.post_processor, build_paper_stack(case.shape)
            image, input_size = read_image(paths[0]), post_processor.settings.input_size
            maps = post_processor.build_maps(
                *predict_dense_outputs(balanced.backend, image, input_size)
            )
            run_stack = partial(stack.parse, paths[0], maps, case.person_count, directory)
            peers["the paper's stack"] = measure_seconds(run_stack)
        for parser in (balanced, balanced.replace(quality="fast")):
            interfaces: dict[str, Callable[[], object]] = {
                "`mhp parse`": partial(_write_results, parser, paths, directory),
                "`parse_many`": partial(list, parser.parse_many(paths)),
            }
            for interface, function in interfaces.items():
                seconds = measure_seconds(function, len(paths), repeats=1)
                for peer, peer_seconds in peers.items():
                    title = f"{interface}, {parser.quality}, against {peer}"
                    print_comparison(title, case, seconds, peer_seconds)


def time_cold_start(directory: Path) -> None:
    def parse_image(case: Case) -> None:
        path = case.list_images(directory)[0]
        run_command(sys.executable, "-m", "mhp", "parse", path, "--out", mkdtemp(dir=directory))

    peer_seconds = measure_seconds(partial(run_command, sys.executable, "-c", "import torch, timm"))
    for case in (CASES[2], CASES[-2]):
        os.environ["NUMBA_CACHE_DIR"] = mkdtemp(dir=directory)
        first_seconds = measure_seconds(partial(parse_image, case), repeats=1)
        seconds = measure_seconds(partial(parse_image, case))
        print_comparison(
            "A cold shell, against importing torch and timm", case, seconds, peer_seconds
        )
        print_comparison("The first run, against the second", case, first_seconds, seconds)


def time_large_image(directory: Path) -> None:
    parser = Parser.load(quality="fast")

    def decode_and_write(path: Path, label_maps: list[Image.Image]) -> None:
        read_image(path)
        for labels in label_maps:
            labels.save(directory / "labels.png")

    for case in (case for case in CASES if case.is_large):
        path = case.list_images(directory)[0]
        parsing = parser(path)
        label_maps = [Image.fromarray(parsing.parts), Image.fromarray(parsing.persons)]
        seconds = measure_seconds(partial(_write_results, parser, [path], directory))
        peer_seconds = measure_seconds(partial(decode_and_write, path, label_maps))
        print_comparison("One image, fast, against its file I/O", case, seconds, peer_seconds)


def _write_results(parser: Parser, paths: list[Path], directory: Path) -> None:
    """`mhp parse --no-overlays`, after its start-up."""
    OutputDirectory(Path(mkdtemp(dir=directory)), parser, overlays=False).add(find_images(paths))
