#nullable enable
using System;

namespace Bandolier
{
    /// <summary>
    /// A pool's clock, lifespans and invokes. It is unmanaged, so a job can hold it. Any thread may use any copy, until
    /// the pool is disposed of or collected: then each member throws <see cref="ObjectDisposedException"/>.
    /// </summary>
    public readonly unsafe struct Timers<T>
    {
        private readonly PoolLink link;

        internal Timers(PoolLink link) => this.link = link;

        /// <summary>The pool's clock, which starts at zero.</summary>
        public Duration Now
        {
            get
            {
                ulong now;
                int status;
                using (Call call = link.Enter())
                {
                    status = Native.bandolier_now(call.Pool, &now);
                }
                Status.Succeeded(status);
                return new Duration(now);
            }
        }

        /// <summary>The step from the clock to the start of the next frame. A second is exactly <paramref name="rate"/> such steps.</summary>
        /// <exception cref="ArgumentException">The rate is not from 1 to 1,000,000,000.</exception>
        public Duration UntilFrame(int rate)
        {
            ulong step;
            int status;
            using (Call call = link.Enter())
            {
                status = Native.bandolier_until_frame(call.Pool, unchecked((uint)rate), &step);
            }
            Status.Succeeded(status);
            return new Duration(step);
        }

        /// <summary>
        /// Makes an object's own time run this many times as fast as the pool's. 0 freezes it. Its lifespan and its invokes
        /// count in that time, those that are set later too.
        /// </summary>
        /// <exception cref="ArgumentException">The scale is negative, infinite or not a number.</exception>
        public bool SetTimeScale(Handle<T> handle, float scale) => SetTimeScaleFor(handle, scale, Duration.Never);

        /// <summary>
        /// Like <see cref="SetTimeScale"/>, until a time has passed on the pool's clock. The scale is 1 from then on. A later
        /// call of either replaces both the scale and the time.
        /// </summary>
        /// <exception cref="ArgumentException">The scale is negative, infinite or not a number.</exception>
        public bool SetTimeScaleFor(Handle<T> handle, float scale, Duration duration)
        {
            int status;
            using (Call call = link.Enter())
            {
                status = Native.bandolier_set_time_scale_for(call.Pool, handle.Bits, scale, duration.Nanoseconds);
            }
            return Status.Succeeded(status);
        }

        /// <summary>An object's time scale, if it is live. It is 1 for a new one.</summary>
        public float? TimeScale(Handle<T> handle)
        {
            float scale;
            int status;
            using (Call call = link.Enter())
            {
                status = Native.bandolier_time_scale(call.Pool, handle.Bits, &scale);
            }
            return Status.Succeeded(status) ? scale : null;
        }

        /// <summary>Sets or replaces an object's lifespan, like <c>Destroy(gameObject, delay)</c>.</summary>
        /// <remarks>
        /// A job ends an object of a <see cref="ManagedPool{T}"/> with a delay of zero, which takes effect in the next
        /// <see cref="ManagedPool{T}.Update"/>.
        /// </remarks>
        public bool ReleaseAfter(Handle<T> handle, Duration delay)
        {
            int status;
            using (Call call = link.Enter())
            {
                status = Native.bandolier_release_after(call.Pool, handle.Bits, delay.Nanoseconds);
            }
            return Status.Succeeded(status);
        }

        /// <summary>Takes an object's lifespan away. Returns whether it had one.</summary>
        public bool CancelRelease(Handle<T> handle)
        {
            int status;
            using (Call call = link.Enter())
            {
                status = Native.bandolier_cancel_release(call.Pool, handle.Bits);
            }
            return Status.Succeeded(status);
        }

        /// <summary>What is left of an object's lifespan, if it has one.</summary>
        public Duration? LifespanLeft(Handle<T> handle)
        {
            ulong left;
            int status;
            using (Call call = link.Enter())
            {
                status = Native.bandolier_lifespan_left(call.Pool, handle.Bits, &left);
            }
            return Status.Succeeded(status) ? new Duration(left) : null;
        }

        /// <summary>
        /// Has the handler get an event for an object after a delay. An object may have any number of invokes, and
        /// they end with it.
        /// </summary>
        public TimerId Invoke(Handle<T> handle, Duration delay, long eventId)
        {
            ulong timer = 0;
            int status;
            using (Call call = link.Enter())
            {
                status = Native.bandolier_invoke(call.Pool, handle.Bits, delay.Nanoseconds, (ulong)eventId, &timer);
            }
            Status.Succeeded(status);
            return new TimerId(timer);
        }

        /// <summary>Like <see cref="Invoke"/>, and then again each period. It catches up after a long frame.</summary>
        /// <exception cref="ArgumentException">The period is under 10 microseconds.</exception>
        public TimerId InvokeRepeating(Handle<T> handle, Duration first, Duration period, long eventId)
        {
            ulong timer = 0;
            int status;
            using (Call call = link.Enter())
            {
                status = Native.bandolier_invoke_repeating(
                    call.Pool, handle.Bits, first.Nanoseconds, period.Nanoseconds, (ulong)eventId, &timer);
            }
            Status.Succeeded(status);
            return new TimerId(timer);
        }

        /// <summary>Like <see cref="InvokeRepeating"/>, but it fires at most once in a frame, and keeps its phase.</summary>
        /// <exception cref="ArgumentException">The period is under 10 microseconds.</exception>
        public TimerId InvokeCoalescing(Handle<T> handle, Duration first, Duration period, long eventId)
        {
            ulong timer = 0;
            int status;
            using (Call call = link.Enter())
            {
                status = Native.bandolier_invoke_coalescing(
                    call.Pool, handle.Bits, first.Nanoseconds, period.Nanoseconds, (ulong)eventId, &timer);
            }
            Status.Succeeded(status);
            return new TimerId(timer);
        }

        /// <summary>Cancels an object's invokes of one event, or all of them. Returns how many.</summary>
        public int CancelInvoke(Handle<T> handle, long? eventId = null)
        {
            ulong only = (ulong)eventId.GetValueOrDefault();
            nuint count = 0;
            int status;
            using (Call call = link.Enter())
            {
                status = Native.bandolier_cancel_invoke(call.Pool, handle.Bits, eventId.HasValue ? &only : null, &count);
            }
            Status.Succeeded(status);
            return (int)count;
        }

        /// <summary>Whether an object has an invoke of one event, or any.</summary>
        public bool IsInvoking(Handle<T> handle, long? eventId = null)
        {
            ulong only = (ulong)eventId.GetValueOrDefault();
            bool found = false;
            int status;
            using (Call call = link.Enter())
            {
                status = Native.bandolier_is_invoking(call.Pool, handle.Bits, eventId.HasValue ? &only : null, &found);
            }
            Status.Succeeded(status);
            return found;
        }

        /// <summary>Cancels one invoke. One that does not repeat either fires or is cancelled, never both.</summary>
        public bool CancelTimer(TimerId timer)
        {
            int status;
            using (Call call = link.Enter())
            {
                status = Native.bandolier_cancel_timer(call.Pool, timer.Bits);
            }
            return Status.Succeeded(status);
        }

        /// <summary>Stops an invoke's countdown. Returns whether it was running.</summary>
        public bool PauseTimer(TimerId timer)
        {
            int status;
            using (Call call = link.Enter())
            {
                status = Native.bandolier_pause_timer(call.Pool, timer.Bits);
            }
            return Status.Succeeded(status);
        }

        /// <summary>Lets an invoke's countdown go on. Returns whether it was paused.</summary>
        public bool ResumeTimer(TimerId timer)
        {
            int status;
            using (Call call = link.Enter())
            {
                status = Native.bandolier_resume_timer(call.Pool, timer.Bits);
            }
            return Status.Succeeded(status);
        }

        /// <summary>Has an invoke next fire after a new delay, with the same event, period and pause.</summary>
        public bool RestartTimer(TimerId timer, Duration delay)
        {
            int status;
            using (Call call = link.Enter())
            {
                status = Native.bandolier_restart_timer(call.Pool, timer.Bits, delay.Nanoseconds);
            }
            return Status.Succeeded(status);
        }

        /// <summary>The time until an invoke next fires, unless it is over.</summary>
        public Duration? TimeLeft(TimerId timer)
        {
            ulong left;
            int status;
            using (Call call = link.Enter())
            {
                status = Native.bandolier_time_left(call.Pool, timer.Bits, &left, null);
            }
            return Status.Succeeded(status) ? new Duration(left) : null;
        }
    }
}
