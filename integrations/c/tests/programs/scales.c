// An object's own time, and steps of whole frames.

#include "check.h"
#include <math.h>

static float scale_of(bandolier_pool *pool, bandolier_handle handle) {
    float scale;
    OK(bandolier_time_scale(pool, handle, &scale));
    return scale;
}

static void timers_count_in_the_objects_time(void) {
    bandolier_pool *pool = create(numbers(0));
    const bandolier_handle slow = spawn(pool, 1), stunned = spawn(pool, 2);
    CHECK(scale_of(pool, slow) == 1);
    OK(bandolier_release_after(pool, slow, 30 * MS));
    OK(bandolier_set_time_scale(pool, slow, 0.5f));
    OK(bandolier_set_time_scale_for(pool, stunned, 0, 20 * MS));
    OK(bandolier_invoke(pool, stunned, 5 * MS, 7, NULL));

    uint64_t left;
    OK(bandolier_advance(pool, 10 * MS, NULL, NULL));
    OK(bandolier_lifespan_left(pool, slow, &left));
    CHECK(left == 25 * MS && scale_of(pool, slow) == 0.5f && scale_of(pool, stunned) == 0);

    bandolier_fired fired[3];
    size_t count;
    OK(bandolier_advance_into(pool, 100 * MS, fired, 3, &count));
    CHECK(count == 2 && fired[0].event == 7 && fired[0].at_ns == 25 * MS && fired[1].at_ns == 60 * MS);
    CHECK(scale_of(pool, stunned) == 1);

    const float bad[] = {-1, INFINITY, NAN};
    for (int i = 0; i < 3; i++) {
        GIVES(BANDOLIER_BAD_TIME_SCALE, bandolier_set_time_scale(pool, stunned, bad[i]));
        GIVES(BANDOLIER_BAD_TIME_SCALE, bandolier_set_time_scale_for(pool, stunned, bad[i], MS));
    }
    GIVES(BANDOLIER_NULL_POINTER, bandolier_time_scale(pool, stunned, NULL));
    OK(bandolier_pool_destroy(pool));
}

static void a_second_is_a_whole_number_of_frames(void) {
    bandolier_pool *pool = create(numbers(0));
    const uint32_t rates[] = {1, 7, 60, 144};
    uint64_t step, now;
    for (uint64_t second = 0; second < 4; second++) {
        for (uint32_t frame = 0; frame < rates[second]; frame++) {
            OK(bandolier_until_frame(pool, rates[second], &step));
            OK(bandolier_advance(pool, step, NULL, NULL));
        }
        OK(bandolier_now(pool, &now));
        CHECK(now == (second + 1) * 1000 * MS);
    }
    OK(bandolier_until_frame(pool, 1000000000, &step));
    CHECK(step == 1);
    GIVES(BANDOLIER_BAD_FRAME_RATE, bandolier_until_frame(pool, 0, &step));
    GIVES(BANDOLIER_BAD_FRAME_RATE, bandolier_until_frame(pool, 1000000001, &step));
    GIVES(BANDOLIER_NULL_POINTER, bandolier_until_frame(pool, 60, NULL));
    GIVES(BANDOLIER_NULL_POINTER, bandolier_until_frame(NULL, 60, &step));
    OK(bandolier_pool_destroy(pool));
}

int main(void) {
    timers_count_in_the_objects_time();
    a_second_is_a_whole_number_of_frames();
}
