#!/bin/bash
# Plans and judges a million made-up cells.
exec "${BUILD:?}/tests/bench/matrix_scale"
