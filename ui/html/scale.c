/* Plot scales that begin, end and tick at round numbers. */
#include "ui/html/html.h"

#include <math.h>

#define LINEAR_STEPS 5
#define MOST_DECADES_WITH_MINOR_TICKS 2.5
#define MOST_DECADE_TICKS 7
#define TOLERANCE 1.001
/* A saved run may hold any number; no clock or link gives one outside these. */
#define LEAST_FIGURE 1e-9
#define MOST_FIGURE 1e15

static const double round_multiples[] = {1, 2, 5, 10};

static double bounded(double value)
{
    return fmin(fmax(value, LEAST_FIGURE), MOST_FIGURE);
}

/* The least of 1, 2, 5, 10, 20... that is not below the value. */
static double round_up(double value)
{
    const double decade = pow(10, floor(log10(value)));

    FOR_EACH_IN_ARRAY (multiple, round_multiples) {
        if (*multiple * decade * TOLERANCE >= value)
            return *multiple * decade;
    }
    return value;
}

struct scale scale_logarithmic(double least, double most)
{
    /* The reciprocals of the round numbers are round too. */
    const double low = 1 / round_up(1 / bounded(least));

    return (struct scale){low, round_up(fmax(bounded(most), 2 * low)), true};
}

struct scale scale_from_zero(double most)
{
    const double step = round_up(bounded(most) / LINEAR_STEPS);

    return (struct scale){0, ceil(bounded(most) / step) * step, false};
}

double scale_position(const struct scale *scale, double value)
{
    value = fmin(fmax(value, scale->low), scale->high);
    if (scale->logarithmic)
        return log(value / scale->low) / log(scale->high / scale->low);
    return (value - scale->low) / (scale->high - scale->low);
}

static struct tick_list logarithmic_ticks(struct arena *arena, const struct scale *scale)
{
    const double decades = log10(scale->high / scale->low);
    const size_t ticks_a_decade = decades <= MOST_DECADES_WITH_MINOR_TICKS ? 3 : 1;
    const int stride = (int)ceil(decades / MOST_DECADE_TICKS);
    struct tick_list ticks = {0};

    for (int power = (int)floor(log10(scale->low)); pow(10, power) <= scale->high * TOLERANCE;
         power += stride) {
        for (size_t i = 0; i < ticks_a_decade; i++) {
            const double tick = round_multiples[i] * pow(10, power);

            if (tick * TOLERANCE >= scale->low && tick <= scale->high * TOLERANCE)
                *LIST_ADD(arena, &ticks) = tick;
        }
    }
    return ticks;
}

struct tick_list scale_ticks(struct arena *arena, const struct scale *scale)
{
    struct tick_list ticks = {0};

    if (scale->logarithmic)
        return logarithmic_ticks(arena, scale);
    const double step = round_up(scale->high / LINEAR_STEPS);
    for (int i = 0; i * step <= scale->high * TOLERANCE; i++)
        *LIST_ADD(arena, &ticks) = i * step;
    return ticks;
}
