#include "datatype/survey.h"

#include "datatype/layout.h"

static void survey_step(struct type_survey *survey, int64_t next_start)
{
    survey->descends |= next_start < survey->last_start;
    survey->overlaps |= next_start < survey->last_end;
}

static void survey_move_last(struct type_survey *survey, int64_t by)
{
    survey->last_start += by;
    survey->last_end += by;
}

static struct type_survey run_survey(int64_t start, int64_t bytes)
{
    return (struct type_survey){bytes > 0, start, start, start + bytes, false, false};
}

/* A layout may be reached by very many paths, so it is surveyed only once. */
static struct type_survey layout_survey(struct layout *layout)
{
    if (layout->survey.runs > 0)
        return layout->survey;
    struct type_survey whole = {0};
    for (int64_t i = 0; i < layout->count; i++) {
        struct block block = layout_block(layout, i);
        struct repeat repeat = block.repeat;
        struct type_survey part =
            repeat.inner ? layout_survey(repeat.inner) : run_survey(0, repeat.each);
        part.first_start += block.displacement;
        survey_move_last(&part, block.displacement);
        if (repeat.count > 1)
            survey_step(&part, part.first_start + repeat.stride);
        survey_move_last(&part, (repeat.count - 1) * repeat.stride);
        if (i > 0)
            survey_step(&whole, part.first_start);
        whole = (struct type_survey){whole.runs + part.runs * repeat.count,
                                     i > 0 ? whole.first_start : part.first_start,
                                     part.last_start,
                                     part.last_end,
                                     whole.descends || part.descends,
                                     whole.overlaps || part.overlaps};
    }
    layout->survey = whole;
    return whole;
}

struct type_survey datatype_survey(const struct datatype *type)
{
    return type->layout ? layout_survey(type->layout)
                        : run_survey(type->true_lower_bound, type->size);
}
