# Writes the demo's problem on a grid of side x side points: heights.mtx, and A.mtx and b.mtx with
# one equation for the difference between each two neighbours and one for the first corner.

function height(i, j,    u, v) {
    u = i / side
    v = j / side
    return sin(7 * u) * cos(4 * v) + 3 * exp(-40 * ((u - 0.6) ^ 2 + (v - 0.3) ^ 2))
}

function unknown(i, j) {
    return i * side + j + 1
}

function difference(i, j, k, l) {
    row++
    print row, unknown(i, j), -1 > "A.mtx"
    print row, unknown(k, l), 1 > "A.mtx"
    printf "%.17g\n", height(k, l) - height(i, j) > "b.mtx"
}

BEGIN {
    rows = 2 * side * (side - 1) + 1
    print "%%MatrixMarket matrix coordinate real general" > "A.mtx"
    print rows, side * side, 2 * rows - 1 > "A.mtx"
    print "%%MatrixMarket matrix array real general\n" rows, 1 > "b.mtx"
    print "%%MatrixMarket matrix array real general\n" side * side, 1 > "heights.mtx"

    print ++row, unknown(0, 0), 1 > "A.mtx"
    printf "%.17g\n", height(0, 0) > "b.mtx"
    for (i = 0; i < side; i++) {
        for (j = 0; j < side; j++) {
            printf "%.17g\n", height(i, j) > "heights.mtx"
            if (i + 1 < side) difference(i, j, i + 1, j)
            if (j + 1 < side) difference(i, j, i, j + 1)
        }
    }
}
