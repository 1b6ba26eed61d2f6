"""The evidence of features, as one part that any form of `auto` can hold."""

from typing import Any

import numpy as np

from stream_app.graph.arrays import Floats, Ints, grown, kernel
from stream_app.graph.draws import scrambled
from stream_app.graph.features import COUNT, HOLDERS
from stream_app.graph.labelled import LabelledGraph
from stream_app.learners.auto.features import network, tally
from stream_app.learners.auto.features.inputs import inputs_of, FIRST_COLUMN_KEY, KEYS_OF_A_COLUMN
from stream_app.learners.auto.features.network import STEPS, Weights, WIDTH
from stream_app.learners.auto.features.view import Sources, view_of
from stream_app.learners.auto.lessons import Roster

K = np.array([6, 1, 1, 1, 1, 2, 1, .5, 2, .001, .1, .3, 1, .001, .3, .05, 6, .3, 12, 32, 1.])
KINDS=5

class FeatureEvidence:
    FIRST_WEIGHTS = np.array([*network.FIRST_WEIGHTS.values(), *tally.FIRST_WEIGHTS.values()])

    def __init__(self, graph):
        self.graph=graph; self.labels=np.full(0,-1,np.int32); self.roster=Roster(np.zeros(0)); self.tally=tally.Tally(); self.room=None; self.n=0
    def src(self):
        g=self.graph; s=g.features; C=len(g.classes)
        if self.room!=C:
            if self.room is None:
                self.labels=np.full(len(g.labels),-1,np.int32); R=FIRST_COLUMN_KEY+6*len(s.keys)+1; s.grow(len(g.labels))
                self.w=Weights(np.zeros(R,np.int32),np.zeros((R,WIDTH),np.float32),np.zeros(R,np.float32),np.zeros((0,WIDTH),np.float32),np.zeros(0,np.float32),np.zeros(0),np.array([1,0]))
            w=self.w; m=C-len(w.mix); self.room=C
            self.w=w._replace(outer=np.pad(w.outer,((0,m),(0,0))),outer_effort=np.pad(w.outer_effort,(0,m)),mix=np.pad(w.mix,(0,m)))
            for c in range(C-m,C): network.scatter(self.w.outer[c],-1-c,K[17])
            self.tally.grow(len(s.keys),C); a=g.adjacency
            self.s=Sources(a.rows,a.targets,a.weights,self.labels,s.rows,s.columns,s.numbers,s.ranks,s.usage,s.quantiles.columns,s.quantiles.sketches,s.quantiles.epoch,len(s.keys),s.described)
        return self.s
    def of(self, vertex, hidden):
        return _judge(self.src(), self.w, self.tally.counts, self.tally.totals, vertex, hidden, K)
    def learn(self, vertex, label):
        s=self.src(); self.roster.add(vertex,self.labels,self.n); self.labels[vertex]=label; self.n+=1
        t=self.tally.totals; tally.count(self.tally.counts,t,self.graph.features.columns_of(vertex),label,1)
        size=t.item(label,0)
        if size<self.n: _practise(s,self.w,self.roster.vertices,self.roster.count,int(.5+K[16]*min(8,max(.5,self.n/(size+1)/len(t))+200/self.n)),K)
    def features_changed(self,v): pass


@kernel
def _judge(sources: Sources, weights: Weights, counts: Ints, totals: Ints, vertex: int, hidden: int, K) -> Floats:
    table, own = np.zeros((len(totals), KINDS)), sources.labels[vertex]
    view = view_of(sources, vertex, int(K[19]), vertex)
    network.fill(table, 0, weights, inputs_of(sources, view, vertex, hidden, K), network.kept_from(vertex) if own >= 0 else -1)
    tally.fill(table, 1, sources, view, counts, totals, own, sources.rows[vertex, COUNT], K)
    return table


@kernel
def _practise(sources: Sources, weights: Weights, roster: Ints, count: int, steps: int, K) -> None:
    """Train on examples of which half are drawn from all, and half from the recent, on a logarithmic scale of age."""
    for _ in range(steps):
        weights.counters[STEPS] += 1
        draw = scrambled(weights.counters[STEPS])
        age = int(count * (draw / 2**53) ** (3 if draw % 2 else 1))
        vertex = np.int64(roster[count - 1 - age])
        label = np.int64(sources.labels[vertex])
        if 0 <= label < len(weights.mix):
            view = view_of(sources, vertex, int(K[18]), draw)
            network.train(weights, inputs_of(sources, view, vertex, vertex, K), label, network.kept_from(vertex), K)
