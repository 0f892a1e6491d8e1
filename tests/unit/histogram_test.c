#include "core/histogram.h"

#include <math.h>
#include <setjmp.h>

#include <cmocka.h>

static struct histogram histogram;

static void a_percentile_is_within_one_percent_at_every_scale(void **state)
{
    (void)state;
    for (uint64_t value = 1; value < UINT64_C(1) << HISTOGRAM_RANGE_BITS; value += value / 37 + 1) {
        histogram_reset(&histogram);
        histogram_add(&histogram, 0);
        histogram_add(&histogram, value);
        histogram_add(&histogram, UINT64_MAX / 2);
        assert_true(fabs((double)histogram_percentile(&histogram, 500) / (double)value - 1) <
                    0.008);
    }
}

static void extremes_and_mean_are_exact_and_no_sample_is_trimmed(void **state)
{
    (void)state;
    histogram_reset(&histogram);
    for (uint64_t i = 1; i < 1000; i++)
        histogram_add(&histogram, 2000 * i + 2);
    assert_true(histogram_latency(&histogram, METRIC_ROUND_TRIP).p999 == 0);
    histogram_add(&histogram, 1001000002);

    const struct latency_us half = histogram_latency(&histogram, METRIC_HALF_ROUND_TRIP);
    assert_true(half.min == 1.001 && half.mean == 1000.001 && half.max == 500500.001);
    assert_true(fabs(half.p50 - 500) < 4 && fabs(half.p99 - 990) < 8 && fabs(half.p999 - 999) < 8);
    assert_true(histogram_latency(&histogram, METRIC_ROUND_TRIP).min == 2.002);
}

static void percentiles_stay_between_the_extremes(void **state)
{
    (void)state;
    histogram_reset(&histogram);
    assert_true(histogram_latency(&histogram, METRIC_ROUND_TRIP).min == 0);
    for (int i = 0; i < 10; i++)
        histogram_add(&histogram, 1048577);
    assert_int_equal(histogram_percentile(&histogram, 500), 1048577);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_percentile_is_within_one_percent_at_every_scale),
        cmocka_unit_test(extremes_and_mean_are_exact_and_no_sample_is_trimmed),
        cmocka_unit_test(percentiles_stay_between_the_extremes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
