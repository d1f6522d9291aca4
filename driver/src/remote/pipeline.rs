//! The order of a session's jobs on one connection.
//!
//! Replies come in the order of their statements, so a job's reader also drives every job before it, setting their
//! rows aside. No job therefore depends on another's reader being polled, and no task is needed.

use std::cmp::Ordering;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use futures::FutureExt;
use futures::future::BoxFuture;

use super::link::Link;
use super::{Description, lock};
use crate::error::{Error, Result};
use crate::memory::Store;
use crate::value::Batch;

pub type Work = BoxFuture<'static, Result<Step>>;

/// How far a job has got, with the work that remains.
pub enum Step {
    /// All its messages are sent, so the next job may send.
    Sent(Work),
    Rows(Batch, Work),
    Done(Option<Batch>, Outcome),
}

#[derive(Default)]
pub struct Outcome {
    pub affected: u64,
    pub types: Description,
}

pub enum Event {
    Rows(Batch),
    End(Result<Outcome>),
}

pub struct Pipeline {
    pub link: Arc<Link>,
    queue: Mutex<Queue>,
    waiting: Arc<Waiting>,
}

#[derive(Default)]
struct Queue {
    /// In order of id.
    jobs: VecDeque<Job>,
    next_id: u64,
}

struct Job {
    id: u64,
    state: State,
    /// The oldest unread batch. A reader that keeps up never has a second.
    next: Option<Batch>,
    backlog: Option<Store>,
    has_reader: bool,
}

enum State {
    Queued(Work),
    Sending(Work),
    Receiving(Work),
    Ended(Result<Outcome>),
}

/// The readers to wake when any job can go on, since any of them may be the only one polled again.
#[derive(Default)]
struct Waiting(Mutex<Vec<(u64, Waker)>>);

impl Wake for Waiting {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        let readers = std::mem::take(&mut *lock(&self.0));
        readers.into_iter().for_each(|(_, waker)| waker.wake());
    }
}

impl Waiting {
    fn set(&self, reader: u64, waker: Option<Waker>) {
        let mut readers = lock(&self.0);
        readers.retain(|(id, _)| *id != reader);
        readers.extend(waker.map(|waker| (reader, waker)));
    }
}

impl Pipeline {
    pub fn new(link: Link) -> Arc<Self> {
        Arc::new(Self { link: Arc::new(link), queue: Mutex::default(), waiting: Arc::default() })
    }

    pub fn submit<F>(self: Arc<Self>, job: impl FnOnce(Arc<Link>) -> F) -> Reader
    where
        F: Future<Output = Result<Step>> + Send + 'static,
    {
        let state = State::Queued(job(self.link.clone()).boxed());
        let mut queue = lock(&self.queue);
        let id = queue.next_id;
        queue.next_id += 1;
        queue.jobs.push_back(Job { id, state, next: None, backlog: None, has_reader: true });
        drop(queue);
        Reader { pipeline: self, id }
    }

    /// Whether a new job would wait for another.
    pub fn is_busy(&self) -> bool {
        lock(&self.queue).jobs.iter().any(|job| !matches!(job.state, State::Ended(_)))
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        // A job that was half sent may have left a statement prepared.
        if lock(&self.queue).jobs.iter().any(|job| matches!(job.state, State::Sending(_))) {
            self.link.mark_running();
            self.link.spoil();
        }
    }
}

impl Job {
    /// Works until the job must wait. The job of the `reader` stops at its first rows, and a later job once it is sent.
    fn advance(&mut self, link: &Link, cx: &mut Context, reader: u64) {
        while match self.id.cmp(&reader) {
            Ordering::Less => true,
            Ordering::Equal => self.next.is_none(),
            Ordering::Greater => matches!(self.state, State::Queued(_) | State::Sending(_)),
        } {
            let (State::Queued(work) | State::Sending(work) | State::Receiving(work)) = &mut self.state else { return };
            let Poll::Ready(step) = work.poll_unpin(cx) else {
                self.state = match self.take_state() {
                    State::Queued(work) => State::Sending(work),
                    state => state,
                };
                return;
            };
            self.state =
                step.and_then(|step| self.accept(step, link)).unwrap_or_else(|e| State::Ended(Err(link.fail(e))));
            if !self.has_reader {
                self.abandon(link);
            }
        }
    }

    fn accept(&mut self, step: Step, link: &Link) -> Result<State> {
        let (batch, state) = match step {
            Step::Sent(work) => (None, State::Receiving(work)),
            Step::Rows(batch, work) => (Some(batch), State::Receiving(work)),
            Step::Done(batch, outcome) => (batch, State::Ended(Ok(outcome))),
        };
        let batch = batch.filter(|_| self.has_reader);
        if self.next.is_none() && self.backlog.as_ref().is_none_or(Store::is_empty) {
            self.next = batch;
        } else if let Some(batch) = batch {
            self.backlog.get_or_insert_with(|| link.settings.store()).push(batch)?;
        }
        Ok(state)
    }

    /// Ends the job, unless it is half sent: it must then go on, to close the transaction that it opened. In a held
    /// transaction it is also followed to its end, since its error would be the cause of every later one.
    fn abandon(&mut self, link: &Link) {
        (self.has_reader, self.next, self.backlog) = (false, None, None);
        match self.state {
            State::Sending(_) if link.is_connected() => return,
            State::Receiving(_) if link.is_held() => return link.mark_running(),
            // tokio-postgres discards the replies that no one waits for.
            State::Receiving(_) => link.mark_running(),
            _ => {}
        }
        self.take_state();
    }

    fn take_state(&mut self) -> State {
        std::mem::replace(&mut self.state, State::Ended(Ok(Outcome::default())))
    }

    fn next_event(&mut self, link: &Link) -> Option<Event> {
        if let Some(batch) = self.next.take() {
            return Some(Event::Rows(batch));
        }
        match self.backlog.as_mut().map_or(Ok(None), Store::pop) {
            Ok(Some(batch)) => Some(Event::Rows(batch)),
            Ok(None) => match &mut self.state {
                State::Ended(end) => Some(Event::End(std::mem::replace(end, Ok(Outcome::default())))),
                _ => None,
            },
            Err(error) => Some(Event::End(Err(link.pool.locate(error)))),
        }
    }
}

/// The receiving end of a job. Dropping it abandons the job.
pub struct Reader {
    pipeline: Arc<Pipeline>,
    id: u64,
}

impl Reader {
    pub fn poll(&self, cx: &mut Context) -> Poll<Event> {
        let Pipeline { link, queue, waiting } = &*self.pipeline;
        let jobs = &mut lock(queue).jobs;
        let Ok(mine) = jobs.binary_search_by_key(&self.id, |job| job.id) else {
            return Poll::Ready(Event::End(Err(Error::internal("a statement was lost from its queue"))));
        };
        if let Some(event) = jobs[mine].next_event(link) {
            return Poll::Ready(event);
        }
        waiting.set(self.id, Some(cx.waker().clone()));
        let waker = Waker::from(waiting.clone());
        for job in jobs.iter_mut() {
            job.advance(link, &mut Context::from_waker(&waker), self.id);
            if matches!(job.state, State::Sending(_)) {
                break;
            }
        }
        jobs[mine].next_event(link).map_or(Poll::Pending, Poll::Ready)
    }

    /// Waits for the end of a job that has no rows.
    pub async fn finish(self) -> Result<Outcome> {
        loop {
            if let Event::End(end) = std::future::poll_fn(|cx| self.poll(cx)).await {
                return end;
            }
        }
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let Pipeline { link, queue, waiting } = &*self.pipeline;
        let jobs = &mut lock(queue).jobs;
        if let Ok(mine) = jobs.binary_search_by_key(&self.id, |job| job.id) {
            jobs[mine].abandon(link);
        }
        jobs.retain(|job| job.has_reader || !matches!(job.state, State::Ended(_)));
        waiting.set(self.id, None);
        // The jobs behind this one may have been waiting for it.
        waiting.wake_by_ref();
    }
}
