//! Flags and barriers: what each tells the checker's clocks, and how long it holds up the timeline.

use std::format;
use std::prelude::rust_2024::*;

use super::Group;
use crate::isa::{CrossFlag, CrossOp, Flag, KernelError, PipeId, Site, SyncOp, Unit};
use crate::npu::check::{Meeting, Signal, rules};
use crate::npu::tables::Queue;
use crate::npu::trace::{Detail, Event};
use crate::npu::{Checked, FaultKind};

/// A set, a wait or a barrier, and where it stands.
#[derive(Clone, Copy)]
struct Issued {
    op: SyncOp,
    /// Its place among the kernel's own.
    number: Option<usize>,
    site: Site,
}

impl Group<'_> {
    pub(super) fn sync(
        &mut self,
        op: SyncOp,
        number: Option<usize>,
        site: Site,
    ) -> Result<(), KernelError> {
        let issued = Issued { op, number, site };
        self.before_meeting(issued).map_err(|kind| self.error(*kind))?;
        let (launch, mut has_paused) = (self.launch, false);
        let met = self.turns.meet(self.index, op, &mut || {
            launch.exchange(self.common);
            has_paused = true;
        });
        if has_paused {
            launch.exchange(self.common);
        }
        met.map_err(|stop| {
            stop.into_error(|other_core| self.error(FaultKind::Stranded { wait: site, other_core }))
        })?;
        self.after_meeting(issued).map_err(|kind| self.error(*kind))
    }

    /// The cores of this group.
    fn units(&self) -> &'static [Unit] {
        if self.launch.vector_only { &[Unit::Vector0] } else { &Unit::ALL }
    }

    /// All that needs nothing from other groups.
    fn before_meeting(&mut self, issued @ Issued { op, site, .. }: Issued) -> Checked {
        match op {
            SyncOp::Set(flag @ Flag { unit, from: pipe, .. }) => {
                self.check_event(flag, site)?;
                let cycle = self.timeline.drained([Queue { unit, pipe }]);
                self.order.events.set(flag, site, cycle, &self.order.clocks)?;
                self.record(issued, unit, Some(pipe), cycle);
            }
            SyncOp::Wait(flag @ Flag { unit, to: pipe, .. }) => {
                self.check_event(flag, site)?;
                let up = self.order.events.wait(flag, site, &mut self.order.clocks)?;
                let cycle = self.timeline.stall(Queue { unit, pipe }, up);
                self.record(issued, unit, Some(pipe), cycle);
            }
            SyncOp::CrossSet(op @ CrossOp { flag, pipe, .. }) => {
                for unit in op.among(self.check_cross(op, site)?[0]) {
                    let signal = self.drain([Queue { unit, pipe }]);
                    let turn = self.order.counters.set(
                        flag,
                        Queue { unit, pipe },
                        signal.clone(),
                        site,
                    )?;
                    if flag.route.mode() == 0 {
                        self.tell_all(Some(flag), turn, &signal);
                    }
                    self.record(issued, unit, Some(pipe), signal.cycle);
                }
            }
            SyncOp::CrossWait(op @ CrossOp { flag, pipe, .. }) => {
                for unit in
                    op.among(self.check_cross(op, site)?[1]).filter(|_| flag.route.mode() == 0)
                {
                    self.order.counters.awaited(
                        flag,
                        Queue { unit, pipe },
                        site,
                        &self.order.clocks,
                    )?;
                }
            }
            SyncOp::Barrier(only, pipe) => {
                pipe.map_or(Ok(()), |pipe| self.check_pipe(pipe, site))?;
                let takes_part = |&&unit: &&Unit| {
                    only.is_none_or(|only| only == unit) && pipe.is_none_or(|pipe| unit.has(pipe))
                };
                for &unit in self.units().iter().filter(takes_part) {
                    let queues =
                        Queue::of(unit).filter(|queue| pipe.is_none_or(|pipe| pipe == queue.pipe));
                    let signal = self.drain(queues.clone());
                    self.hold(queues, &signal);
                    self.record(issued, unit, pipe, signal.cycle);
                }
            }
            SyncOp::AllCoreBarrier => {
                self.tell_all(None, self.all_core_barriers, &self.drain(Queue::ALL.iter().copied()))
            }
        }
        Ok(())
    }

    fn after_meeting(&mut self, issued @ Issued { op, site, .. }: Issued) -> Checked {
        match op {
            SyncOp::CrossWait(op @ CrossOp { flag, pipe, .. }) => {
                for unit in op.among(flag.route.ends(self.launch.vector_only)[1]) {
                    let (queue, order) = (Queue { unit, pipe }, &self.order);
                    let (mut signal, turn) =
                        order.counters.awaited(flag, queue, site, &order.clocks)?;
                    if flag.route.mode() == 0 {
                        signal = self.hear_all(Some(flag), turn);
                    }
                    self.order.counters.lower(
                        flag,
                        queue,
                        &signal.clock,
                        site,
                        &mut self.order.clocks,
                    );
                    let cycle = self.timeline.stall(self.order.counters.held(queue), signal.cycle);
                    self.record(issued, unit, Some(pipe), cycle);
                }
            }
            SyncOp::AllCoreBarrier => {
                let signal = self.hear_all(None, self.all_core_barriers);
                self.all_core_barriers += 1;
                self.hold(Queue::ALL.iter().copied(), &signal);
                self.units().iter().for_each(|&unit| self.record(issued, unit, None, signal.cycle));
            }
            _ => {}
        }
        Ok(())
    }

    /// The end of all the earlier work of these pipes.
    fn drain(&self, queues: impl IntoIterator<Item = Queue> + Clone) -> Signal {
        Signal {
            clock: self.order.clocks.after(queues.clone()),
            cycle: self.timeline.drained(queues),
        }
    }

    fn hold(&mut self, queues: impl Iterator<Item = Queue> + Clone, until: &Signal) {
        self.order.clocks.learn(queues.clone(), &until.clock);
        queues.for_each(|queue| _ = self.timeline.stall(queue, until.cycle));
    }

    fn tell_all(&mut self, flag: Option<CrossFlag>, turn: usize, signal: &Signal) {
        let (groups, vector_only) = (self.launch.cores, self.launch.vector_only);
        let waits = groups * flag.map_or(1, |flag| flag.route.ends(vector_only)[1].len());
        let (meeting, _) = self
            .common
            .meetings
            .entry((flag, turn))
            .or_insert_with(|| (Meeting::new(groups), waits));
        meeting.tell(self.index, signal);
    }

    fn hear_all(&mut self, flag: Option<CrossFlag>, turn: usize) -> Signal {
        let (meeting, waits) =
            self.common.meetings.get_mut(&(flag, turn)).expect("every group has set it");
        let signal = meeting.signal(self.index);
        *waits -= 1;
        if *waits == 0 {
            self.common.meetings.remove(&(flag, turn));
        }
        signal
    }

    fn check_pipe(&self, pipe: PipeId, site: Site) -> Checked {
        if self.launch.vector_only && !Unit::Vector0.has(pipe) {
            let feature = format!("{pipe} pipe on a vector core");
            return Err(rules::unsupported_but(
                self.chip,
                feature,
                site,
                "use `launch`, not `launch_vector`",
            ));
        }
        Ok(())
    }

    fn check_event(&self, Flag { unit, from, to, .. }: Flag, site: Site) -> Checked {
        self.check_pipe(from, site).and(self.check_pipe(to, site))?;
        let advice = match (unit.has(from), unit.has(to)) {
            _ if from == to => "call that pipe's `barrier()`",
            (true, true) => return Ok(()),
            (true, false) => {
                "they are on different cores; use a ring, or `set_cross_flag` and `wait_cross_flag` with `Cross::CubeToVectors`"
            }
            (false, _) => {
                "they are on different cores; use a ring, or `set_cross_flag` and `wait_cross_flag` with `Cross::VectorsToCube`"
            }
        };
        Err(rules::unsupported_but(self.chip, format!("flags from {from} to {to}"), site, advice))
    }

    /// Returns the senders and the receivers.
    fn check_cross(
        &mut self,
        CrossOp { flag, only, .. }: CrossOp,
        site: Site,
    ) -> Checked<[&'static [Unit]; 2]> {
        let is_single = flag.route.mode() == 4;
        if is_single && !self.chip.cross_flags.reach_one_vector_core {
            let (feature, advice) = (
                "flags between the cube core and one vector core".into(),
                "use `Cross::CubeToVectors` or `Cross::VectorsToCube`",
            );
            return Err(rules::unsupported_but(self.chip, feature, site, advice));
        }
        self.order.counters.uses_second |= is_single || only.is_some();
        Ok(flag.route.ends(self.launch.vector_only))
    }

    fn record(
        &mut self,
        Issued { op, number, site }: Issued,
        unit: Unit,
        pipe: Option<PipeId>,
        cycle: f64,
    ) {
        let Some(trace) = &mut self.common.trace else { return };
        let name = match op {
            SyncOp::Set(_) => "set_flag",
            SyncOp::Wait(_) => "wait_flag",
            SyncOp::CrossSet(_) => "set_cross_flag",
            SyncOp::CrossWait(_) => "wait_cross_flag",
            SyncOp::Barrier(..) => "barrier",
            SyncOp::AllCoreBarrier => "all_core_barrier",
        };
        let (core, detail) = (self.index, Detail::Sync { number, op });
        trace.record(|| Event { core, unit, pipe, name, site, cycle, detail });
    }
}
